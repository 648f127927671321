import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../runtime/local/postgres.ts';
import { startTemporal } from '../../runtime/local/temporal.ts';
import {
  childrenOf,
  descendantsOf,
  emptyPglite,
  eventually,
  hasPostgres,
  pgliteFolder,
  pidOf,
  runHolder,
  runInGroup,
  say,
  stillRunning,
  stoppedAfterTest,
  tempFolder,
} from '../local/stack.js';
import { PGLITE_FLAGS } from '../support/process.js';
import { query } from '../support/query.js';

async function withWorkflows(address, work) {
  const connection = await Connection.connect({ address });
  return work(new Client({ connection }).workflow).finally(() => connection.close());
}

const startIdle = (address, workflowId) =>
  withWorkflows(address, (workflows) => workflows.start('idle', { workflowId, taskQueue: 'unpolled' }));

const statusOf = (address, id) =>
  withWorkflows(address, async (workflows) => (await workflows.getHandle(id).describe()).status.name);

describe.for(['postgres', 'pglite'])('a stack on %s', (engine) => {
  const check = test.skipIf(engine === 'postgres' && !hasPostgres);

  check('keeps its data and leaves no process, however its holder ends', async () => {
    const dataDir = engine === 'pglite' ? await pgliteFolder() : tempFolder();
    const kept = [];

    /** Starts the stack, finds all that earlier ones wrote, and adds to it. */
    async function start(name) {
      const holder = runHolder(dataDir, engine, 'temporal');
      const { url, address } = JSON.parse(await holder.nextLine());
      await query(url, 'create table if not exists notes (id serial, name text)');
      await query(url, 'insert into notes (name) values ($1)', [name]);
      await startIdle(address, name);
      kept.push(name);
      expect((await query(url, 'select name from notes order by id')).map((row) => row.name)).toEqual(kept);
      for (const id of kept) expect(await statusOf(address, id)).toBe('RUNNING');
      const servers = [pidOf(dataDir, engine), pidOf(dataDir, 'temporal')];
      return { ...holder, url, address, servers, all: descendantsOf(holder.child.pid) };
    }

    /** Frozen first, so that nothing reacts to the death of another. */
    async function killAtOnce(stack, pids) {
      for (const signal of ['SIGSTOP', 'SIGKILL'])
        for (const pid of [...pids, stack.child.pid]) process.kill(pid, signal);
      await stack.exited;
    }

    const alone = await start('killed alone');
    await killAtOnce(alone, []);
    await eventually(() => expect(stillRunning(alone.all)).toEqual([]));

    const together = await start('killed with its servers');
    await killAtOnce(together, childrenOf(together.child.pid));
    const bystander = runInGroup('sleep', ['600']).child.pid;
    if (engine === 'postgres') {
      const file = join(dataDir, 'postgres/data/postmaster.pid');
      writeFileSync(file, readFileSync(file, 'utf8').replace(/^\d+/, bystander));
    }

    const orphaning = await start('killed with its watchdogs');
    const watchdogs = childrenOf(orphaning.child.pid).filter((pid) => !orphaning.servers.includes(pid));
    await killAtOnce(orphaning, watchdogs);
    expect(stillRunning(orphaning.servers)).toHaveLength(2);

    const orderly = await start('interrupted');
    expect(stillRunning([...together.all, ...orphaning.all, bystander])).toEqual([bystander]);
    orderly.pressCtrlC();
    expect(await orderly.nextLine()).toBe('interrupted');
    await startIdle(orderly.address, 'during shutdown');
    expect(await query(orderly.url, 'select 1 as up')).toEqual([{ up: 1 }]);
    orderly.child.stdin.end();
    expect(await orderly.exited).toEqual([0, null]);
    expect(stillRunning(orderly.all)).toEqual([]);

    const last = await start('last');
    last.child.stdin.end();
    await last.exited;
  });

  check('interrupted while it is first made, leaves no process and starts the next time', async () => {
    const dataDir = tempFolder();
    const holder = runHolder(dataDir, engine, 'temporal');
    await eventually(() =>
      expect(existsSync(join(dataDir, `${engine}.new`, engine === 'postgres' ? 'data' : ''))).toBe(true),
    );
    const all = descendantsOf(holder.child.pid);
    holder.pressCtrlC();
    expect(await holder.nextLine()).toBeUndefined();
    await eventually(() => expect(stillRunning(all)).toEqual([]));

    const options = { dataDir, say, port: 0, engine, nodeArgs: PGLITE_FLAGS };
    const { url } = await stoppedAfterTest(startPostgres(options));
    const { address } = await stoppedAfterTest(startTemporal(options));
    await startIdle(address, 'after');
    expect(await query(url, 'select 1 as up')).toEqual([{ up: 1 }]);
  });
});

test('stacks that start at the same moment each get servers of their own', async () => {
  const stacks = await Promise.all(
    [1, 2, 3].map(() => {
      const options = { dataDir: tempFolder(), say };
      return Promise.all([startPostgres(options), startTemporal(options)].map(stoppedAfterTest));
    }),
  );
  // Each would be refused as a duplicate by a server that two of them shared.
  for (const [{ url }, { address, uiUrl }] of stacks) {
    await query(url, 'create table mine ()');
    const { firstExecutionRunId } = await startIdle(address, 'mine');
    const shown = await (await fetch(`${uiUrl}/api/v1/namespaces/default/workflows/mine`)).json();
    expect(shown.workflowExecutionInfo.execution.runId).toBe(firstExecutionRunId);
  }
});

test("PGlite keeps connections' queries apart, and rolls back for one that is lost", async () => {
  const { url } = await emptyPglite();
  const pool = new pg.Pool({ connectionString: url, max: 8 }).on('error', () => {});
  onTestFinished(() => pool.end());
  const numbers = Array.from({ length: 200 }, (_, index) => index);
  // Long enough to arrive in pieces, between which another connection could take a turn.
  const padding = 'x'.repeat(200_000);
  const answers = await Promise.all(
    numbers.map((n) =>
      pool.query(`select ${n} + 1000 / $1::int as sum, length($2)`, [n % 7 ? 1 : 0, padding]).then(
        ({ rows }) => rows[0].sum,
        (error) => error.code,
      ),
    ),
  );
  expect(answers).toEqual(numbers.map((n) => (n % 7 ? n + 1000 : '22012')));

  for (const lastAct of [(client) => client.query('begin; create table lost ()'), parseOnly]) {
    const lost = new pg.Client(url).on('error', () => {});
    await lost.connect();
    await lastAct(lost);
    lost.connection.stream.destroy();
    expect((await pool.query('select to_regclass($1) as found', ['lost'])).rows).toEqual([{ found: null }]);
  }
});

function parseOnly({ connection }) {
  connection.removeAllListeners('parseComplete');
  connection.parse({ text: 'select 1' });
  connection.flush();
  return new Promise((resolve) => connection.once('parseComplete', resolve));
}

test('a PGlite folder of another major version says so', async () => {
  const options = { dataDir: await pgliteFolder(), say, port: 0, nodeArgs: PGLITE_FLAGS };
  writeFileSync(join(options.dataDir, 'pglite/PG_VERSION'), '12\n');
  await expect(startPostgres(options)).rejects.toThrow('was made by the PGlite of PostgreSQL 12');
});
