import { fileURLToPath } from 'node:url';
import { runAgent } from 'godwit/testing';
import pg from 'pg';
import { expect, inject, test, vi } from 'vitest';
import { note, sorters } from '../bulk/agents.ts';
import { stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const COUNT = 40;
const KILLED_AT = 15;
const PATIENCE = { timeout: 120_000, interval: 100 };
const modules = [fileURLToPath(new URL('../bulk/agents.ts', import.meta.url))];

test('one command retries every blocked mission once, though its worker is killed between a command and its commit', async (context) => {
  context.skip(inject('databaseEngine') === 'pglite', 'PGlite has a single session');
  // The calls go on failing, so a mission blocks again, and a second turn would show as a second decision.
  const { url } = await worldFor(context, () => ({ status: 500 }));
  const stack = await stackFor(context, { config: { modules }, worker: false });
  const worker = await stack.spawn('worker');
  const submitted = await Promise.all(Array.from({ length: COUNT }, () => stack.submit('caller', { url })));
  const unsure = await stack.run('caller', { url, tool: 'pay' });
  await Promise.all(submitted.map(stack.settled));

  const retry = (...more) => stack.cli('batch', 'retry', '--reason', 'It is back.', ...more);
  const [dry, unasked, unfiltered] = await Promise.all([
    retry('--blocked', 'retries_spent', '--dry-run'),
    retry('--status', 'blocked'),
    retry('--yes'),
  ]);
  expect(dry).toMatchObject({ code: 0, stdout: expect.stringContaining(`matches ${COUNT} missions`) });
  expect(unasked).toMatchObject({ code: 2, stderr: expect.stringContaining('Add --yes') });
  expect(unfiltered).toMatchObject({ code: 1, stderr: expect.stringContaining('at least one field') });
  expect((await stack.client.batches.list()).items).toEqual([]);

  // The batch's progress is the last write of a turn. This holds one turn there, with its command made but not committed.
  const holder = new pg.Client(stack.env.DATABASE_URL);
  await holder.connect();
  context.onTestFinished(() => holder.end());
  await holder.query(`
    select pg_advisory_lock(1);
    create function hold() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return new; end';
    create trigger hold before update on batches for each row when (new.done = ${KILLED_AT}) execute function hold()`);
  const command = retry('--status', 'blocked', '--per-second', '200', '--yes');
  const waiting =
    "select from pg_locks join pg_database on oid = database where datname = current_database() and locktype = 'advisory' and not granted";
  await vi.waitUntil(async () => (await stack.sql(waiting)).length > 0, PATIENCE);
  await worker.kill();
  await holder.query('select pg_advisory_unlock(1)');
  const decisions = () =>
    stack.sql(
      "select count(*)::int as all, count(distinct mission_id)::int as missions from entries where kind = 'wait.decided'",
    );
  expect(await decisions()).toEqual([{ all: KILLED_AT - 1, missions: KILLED_AT - 1 }]);

  await Promise.all([stack.spawn('worker'), stack.spawn('worker')]);
  const { code, stdout } = await command;
  expect(stdout).toContain(`is completed: ${COUNT} of ${COUNT + 1} done, 1 failed.`);
  expect(stdout).toContain(`Failed  ${unsure.id}  conflict: It is blocked as outcome_unknown`);
  expect([code, await decisions()]).toEqual([1, [{ all: COUNT, missions: COUNT }]]);

  const labelled = await stack.cli('missions', 'label', unsure.id, 'check:bank', 'by:olu');
  expect(labelled).toMatchObject({ code: 0, stdout: 'check:bank\nby:olu\n' });
  const listed = await stack.cli('missions', 'list', '--label', 'check:bank', '-q', 'pay', '--agent-version', '1');
  expect(listed.stdout.match(/^\S+/gm)).toEqual(['ID', unsure.id]);
  expect(await stack.cli('batch', 'cancel', '--id', unsure.id, '--reason', 'Paid.', '-y')).toMatchObject({ code: 0 });
  expect(await stack.ended(unsure)).toMatchObject({ status: 'cancelled' });
});

test('ctx.label works under runAgent, which also replays it', async () => {
  const mission = await runAgent(sorters[0], {}, { labels: { team: 'a' }, definitions: [note] });
  const labels = { team: 'a', tier: 'gold', area: 'north' };
  expect(mission.labels).toEqual(labels);
  await mission.sendEvent('go');
  expect(mission.result).toEqual({ first: labels, refusal: 'conflict', last: labels, given: { team: 'a' } });
});
