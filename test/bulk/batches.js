import { expect, test, vi } from 'vitest';
import { createLog } from '../../services/log.ts';
import { pruneBatches } from '../../services/retention/batches.ts';
import { openDatabase } from '../../services/store/db/database.ts';
import { idsOf, problemOf, statusOf } from '../api/support.js';
import { worldFor } from '../support/world.js';

const PATIENCE = { timeout: 60_000, interval: 50 };
const reason = 'The carrier is back.';

export function batchTests(stack) {
  const until = (id, fits) =>
    vi.waitUntil(() => stack.client.batches.get(id).then((batch) => fits(batch) && batch), PATIENCE);
  const ended = ({ id }) => until(id, ({ status }) => status !== 'running');
  const start = (action, filter, more, client = stack.client) =>
    client.batches.start({ action, filter, reason, perSecond: 1000, ...more });
  /** Missions with a label of their own, oldest first, and the filter for that label. */
  async function group(name, ...submissions) {
    const submitted = [];
    for (const [agent, input, more] of submissions)
      submitted.push(await stack.submit(agent, input, { labels: { group: name }, ...more }));
    return [{ label: `group:${name}` }, ...(await Promise.all(submitted.map(stack.settled)))];
  }

  test('retries blocked missions as its author, and repeats no call of unknown outcome unless told to', async (context) => {
    let down = true;
    const { url, calls } = await worldFor(context, () => (down ? { status: 500 } : 'fine'));
    const [filter, plain, boss, unsure, broke] = await group(
      'retry',
      ['caller', { url }],
      ['boss', { url }],
      ['caller', { url, tool: 'pay' }],
      ['caller', { url }, { budget: { toolCalls: 0 } }],
      ['sleeper'],
      ['note'],
    );
    down = false;
    const payments = () => calls.filter(({ name }) => name === 'pay').length;
    const olu = await stack.as('olu', ['operator']);
    const preview = await start('retry', filter, { dryRun: true });
    expect(preview).toMatchObject({ id: null, matched: 5 });
    expect(preview.sample[0]).toEqual({ id: plain.id, agent: 'caller', status: 'blocked', requester: 'admin' });
    expect(idsOf(await olu.batches.list())).toEqual([]);

    expect(await ended(await start('retry', filter, {}, olu))).toMatchObject({
      ...{ status: 'completed', by: 'olu', filter, matched: 5, done: 2, unchanged: 1, failed: 2, remaining: 0 },
      failures: [
        { missionId: unsure.id, code: 'conflict', message: expect.stringMatching(/at pay.*blocked=outcome_unknown/) },
        { missionId: broke.id, code: 'conflict', message: expect.stringContaining('budget_spent') },
      ],
    });
    for (const mission of [plain, boss]) expect(await stack.ended(mission)).toMatchObject({ result: 'fine' });
    expect(await stack.ledger(plain, 'wait.decided')).toMatchObject([{ by: 'olu', comment: reason }]);
    expect([payments(), await stack.ledger(unsure, 'wait.decided')]).toEqual([1, []]);

    await start('retry', { ...filter, blocked: 'outcome_unknown' });
    expect([(await stack.ended(unsure)).result, payments()]).toEqual(['fine', 2]);
    const metrics = async () => (await stack.fetch('/metrics')).text();
    await expect.poll(metrics, PATIENCE).toContain('godwit_batch_missions_total{action="retry",outcome="done"} 3');
  });

  test('pauses, resumes, migrates and cancels, and reports what each control refuses', async () => {
    const [filter, sleeper, script] = await group('controls', ['sleeper'], ['asker', { from: 'role:hr' }]);
    const both = { ids: [sleeper.id, script.id] };
    expect(await ended(await start('pause', both))).toMatchObject({ done: 2 });
    expect(await ended(await start('resume', { ...filter, status: 'paused' }))).toMatchObject({ done: 2 });
    const [moved, stays] = await Promise.all([start('migrate', filter, { version: '2' }), start('resume', both)]);
    expect(await ended(moved)).toMatchObject({
      done: 1,
      failures: [{ missionId: script.id, message: expect.stringContaining('is a script') }],
    });
    expect(await ended(stays)).toMatchObject({ done: 0, unchanged: 2 });
    await start('cancel', filter, { abort: true });
    expect(await stack.ended(sleeper)).toMatchObject({ status: 'cancelled', version: '2' });
    const deeds = (await stack.ledger(sleeper)).filter((entry) => entry.reason === reason && entry.by === 'admin');
    expect(deeds).toMatchObject([
      { kind: 'pause' },
      { kind: 'resume' },
      { kind: 'migration' },
      { kind: 'cancel', abort: true },
    ]);
  });

  test('keeps its pace and its set, and can be stopped', async () => {
    const [filter, first, second] = await group('slow', ['sleeper'], ['sleeper']);
    const request = { action: 'pause', filter, reason, perSecond: 0.01 };
    const { id } = await stack.client.batches.start(request, { idempotencyKey: 'slow' });
    await group('slow', ['sleeper']);
    expect(await stack.client.batches.start(request, { idempotencyKey: 'slow' })).toEqual({ id, matched: 2 });
    await until(id, ({ done }) => done === 1);
    // A batch that is started later is not held up by the slow one.
    await ended(await start('resume', { ids: [second.id] }));
    expect(idsOf(await stack.client.missions.list({ ...filter, status: 'paused' }))).toEqual([first.id]);
    expect(await stack.client.batches.stop(id)).toMatchObject({
      status: 'stopped',
      stoppedBy: 'admin',
      done: 1,
      remaining: 1,
    });
    expect(idsOf(await stack.client.batches.list({ status: 'stopped' }))).toEqual([id]);
  });

  test('uses the rights that its author has at each turn, and forgets a mission that is erased', async (context) => {
    const [filter, first, second, third] = await group('rights', ['sleeper'], ['sleeper'], ['sleeper']);
    await stack.client.directory.import('id,name,roles\nivy,Ivy Example,operator');
    const { id } = await start('pause', filter, { perSecond: 0.01 }, await stack.as('ivy'));
    await until(id, ({ done }) => done === 1);
    await stack.client.directory.import('id,name,roles\nivy,Ivy Example,audit');
    await stack.client.missions.erase(second.id);
    await stack.sql("update batches set due_at = now(), command = replace(command, '0.01', '1000') where id = $1", [
      id,
    ]);
    const batch = await ended({ id });
    expect(batch).toMatchObject({ done: 1, unchanged: 1, failures: [{ missionId: third.id, code: 'not_found' }] });
    expect([batch.filter, (await stack.settled(first)).status]).toEqual([undefined, 'paused']);
    await stack.client.missions.erase(third.id);
    expect(await stack.client.batches.get(id)).toMatchObject({ failed: 1, failures: [] });

    const db = openDatabase(stack.env.DATABASE_URL, createLog('silent'));
    context.onTestFinished(() => db.destroy());
    const before = idsOf(await stack.client.batches.list());
    await stack.sql("update batches set ended_at = now() - interval '31 days' where id = $1", [id]);
    await pruneBatches(db);
    expect(idsOf(await stack.client.batches.list())).toEqual(before.filter((other) => other !== id));
  });

  test.each([
    ['filter', { filter: undefined }],
    ['filter', { filter: {} }],
    ['filter', { filter: { label: [], overdue: false } }],
    ['filter.staus', { filter: { agent: 'sleeper', staus: 'waiting' } }],
    ['filter.ids', { filter: { agent: 'sleeper', ids: [] } }],
    ['filter.q', { filter: { agent: 'sleeper', q: ' ' } }],
    ['filter.key', { filter: { agent: 'sleeper', key: null } }],
    ['filter.status', { filter: { status: 'failed' } }],
    ['reason', { reason: ' ' }],
    ['perSecond', { perSecond: 0 }],
    ['version', { version: '2' }],
  ])('is refused for its %s: %j', async (field, change) => {
    const body = { action: 'cancel', filter: { agent: 'sleeper' }, reason, ...change };
    expect(await problemOf(stack.fetch('/v1/batches', { body }))).toMatchObject({ status: 422, errors: [{ field }] });
  });

  test("matches no other tenant's missions, no more than was counted, and nothing by words that are not indexed", async () => {
    const filter = { agent: 'sleeper' };
    const outsider = await stack.as('olu', ['operator'], 'acme');
    const { id } = await start('cancel', filter, {}, outsider);
    expect(await outsider.batches.get(id)).toMatchObject({ status: 'completed', matched: 0 });
    expect(await statusOf(start('cancel', filter, { atMost: 1 }))).toBe(409);

    // A mission with no first entry cannot be indexed, so it stays queued.
    const [, { id: unread }] = await group('unread', ['note']);
    await stack.sql('delete from entries where mission_id = $1 and seq = 1', [unread]);
    await stack.sql('update mission_terms set terms = null where mission_id = $1', [unread]);
    expect(await statusOf(start('cancel', { q: 'anything' }))).toBe(409);
    expect(await stack.client.missions.list({ q: 'anything' })).toMatchObject({ items: [], incomplete: true });
  });
}
