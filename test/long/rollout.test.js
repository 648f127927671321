import pg from 'pg';
import { inject, test } from 'vitest';
import { migrateDatabase } from '../../runtime/stores.ts';
import { createLog } from '../../services/log.ts';
import { openDatabase } from '../../services/store/db/database.ts';
import { isLockConflict } from '../../services/store/db/errors.ts';
import { MIGRATIONS, migrate } from '../../services/store/db/migrate.ts';
import { bothWays, worldTool } from '../fixtures/world-agents.ts';
import { openTestDatabase } from '../support/database.js';
import { calling, startSharedModel } from '../support/model.js';
import { stackFor } from '../support/stack.js';
import { takeTour, tourAgents } from '../support/tour.js';
import { worldFor } from '../support/world.js';

const release = (version) => bothWays({ name: 'payer', version, run: () => version });

/** Applies a migration of the next release. */
async function migrateFurther({ env }, statements) {
  const db = openDatabase(env.DATABASE_URL, createLog('silent'));
  return migrate(db, { ...MIGRATIONS, '999-next': statements }).finally(() => db.destroy());
}

test.concurrent('this release starts and works on a schema in which every table has gained a column', async (context) => {
  const stack = await stackFor(context, { agents: tourAgents, worker: false });
  const tables = await stack.sql("select tablename from pg_tables where schemaname = 'public'");
  await migrateFurther(
    stack,
    tables.map(({ tablename }) => `alter table ${tablename} add column later integer not null default 7`),
  );
  context.expect(await migrateDatabase(stack.env)).toEqual([]);
  await stack.startWorker();
  context.expect((await fetch(`${(await stack.startApi()).url}/readyz`)).status).toBe(200);
  await takeTour(context, stack);
});

test.concurrent('a migration gives way to a long reader, such as a backup, and holds up no request', async (context) => {
  context.skip(inject('databaseEngine') === 'pglite', 'PGlite has a single session');
  const stack = await stackFor(context, { worker: false });
  const reader = new pg.Client(stack.env.DATABASE_URL);
  await reader.connect();
  context.onTestFinished(() => reader.end());
  await reader.query('begin; select from missions');

  const statements = ['alter table missions add column later text'];
  const refused = migrateFurther(stack, statements).catch((error) => error);
  const queued = () => stack.sql("select from pg_locks where not granted and relation = 'missions'::regclass");
  await context.expect.poll(queued, { timeout: 60_000 }).not.toEqual([]);
  context.expect((await stack.client.missions.list()).items).toEqual([]);
  context.expect(isLockConflict(await refused)).toBe(true);
  await reader.query('commit');
  context.expect(await migrateFurther(stack, statements)).toEqual(['999-next']);
});

test.concurrent.for([
  ['missions', 'waits'],
  ['waits', 'missions'],
])('a migration does not deadlock with a query that has %s, and then wants %s', async ([first, second], context) => {
  context.skip(inject('databaseEngine') === 'pglite', 'PGlite has a single session');
  const store = await openTestDatabase();
  const reader = new pg.Client(store.url);
  await reader.connect();
  context.onTestFinished(() => reader.end().then(() => store.close()));
  await reader.query(`begin; select from ${first}`);
  const read = reader.query(`do $$ begin
    while not exists (select from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))) loop
      perform pg_sleep(0.005);
    end loop;
    perform from ${second};
  end $$; commit`);

  const statements = [second, first].map((table) => `alter table ${table} add column later text`);
  const [applied] = await Promise.all([migrate(store.db, { ...MIGRATIONS, '999-next': statements }), read]);
  context.expect(applied).toEqual(['999-next']);
});

test.concurrent('the newest release that is running decides what can be started', async (context) => {
  const stack = await stackFor(context, { agents: release('1') });
  const current = async () => (await stack.run('payer-stepwise')).result;
  const next = await stack.startWorker({ agents: release('2') });
  context.expect(await current()).toBe('2');

  // An old worker restarts in mid-rollout.
  const restarted = await stack.startWorker();
  await stack.worker.stop();
  context.expect(await current()).toBe('2');

  // The rollout is called off, and no old worker restarts.
  await next.stop();
  const listed = async () => (await stack.sql("select version from agents where name = 'payer-stepwise'"))[0].version;
  await context.expect.poll(listed, { timeout: 60_000, interval: 500 }).toBe('1');
  context.expect(await current()).toBe('1');

  // A finished rollout is rolled back.
  await restarted.stop();
  await stack.startWorker({ agents: release('2') });
  await stack.startWorker();
  context.expect(await current()).toBe('1');
});

test.concurrent('an old worker leaves a mission that needs a new tool to a new worker', async (context) => {
  const [model, world] = await Promise.all([startSharedModel(), worldFor(context)]);
  context.onTestFinished(() => model.close());
  const config = { models: { default: model.settings() } };
  const stack = await stackFor(context, { config, worker: false });
  const newer = {
    agents: [worldTool('write', 'idempotent')],
    config: { ...config, agents: { clerk: { instructions: 'Write.', tools: ['write'] } } },
  };
  // It polls another queue, so the old worker is sure to be offered the mission first.
  const aside = { ...newer, env: { TEMPORAL_TASK_QUEUE: `${stack.env.TEMPORAL_TASK_QUEUE}-other` } };

  // It publishes the agent, and is away until the workflow has begun, which its relay might start on that other queue.
  await (await stack.startWorker(aside)).stop();
  const { goal } = model.script([calling('write', { url: world.url, body: 1 }), 'Written.']);
  const mission = await stack.submit('clerk', { goal });
  const describe = () => stack.temporal.workflow.getHandle(mission.id).describe();
  await context.expect.poll(describe, { timeout: 60_000 }).toMatchObject({ taskQueue: stack.env.TEMPORAL_TASK_QUEUE });
  await stack.startWorker(aside);

  const old = await stack.startWorker();
  const lastFailure = async () => (await describe()).raw.pendingActivities[0]?.lastFailure?.message;
  await context.expect.poll(lastFailure, { timeout: 60_000, interval: 200 }).toBe('other_release');

  await stack.startWorker(newer);
  await old.stop();
  context.expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: { answer: 'Written.' } });
  context.expect(await stack.ledger(mission, 'failure')).toEqual([]);
});
