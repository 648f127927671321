import { defineAgent, z } from 'godwit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { agents } from './agents.ts';
import { causeOf, childrenOf, marker, tablesWith } from './support.js';

const talker = defineAgent({
  name: 'talker',
  version: '1',
  input: z.string(),
  run: (ctx) => ctx.await({ kind: 'approval', label: 'go', from: 'role:finance' }),
});

let stack;
let missions;
let holds;
beforeAll(async () => {
  stack = await startStack({ agents: [...agents, talker], config: { channels: { default: { agent: 'talker' } } } });
  ({ missions, holds } = stack.client);
});
afterAll(() => stack.stop());

const SOON = { timeout: 60_000 };
const erased = { status: 404, message: expect.stringContaining('has been erased') };
const approve = (finance, mission) => finance.waits.decide(mission.waits[0].id, { decision: 'approve' });

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  test('a mission erased while its slow tool runs leaves its text in no table, and its readers are let go', async (context) => {
    const { expect } = context;
    const [text, held] = [marker(), gate()];
    const world = await worldFor(context, () => held.opened);
    const submission = {
      agent: `slow-${execution}`,
      input: { url: world.url, text },
      threadId: text,
      labels: { text },
    };
    const mission = await missions.submit(submission, { idempotencyKey: execution });
    await world.called();
    const readers = Promise.allSettled([stack.settled(mission), stack.ended(mission)]);
    expect(await tablesWith(stack, text)).toEqual(['entries', 'missions']);

    expect(await missions.erase(mission.id, { reason: 'She asked.' })).toEqual({
      ...{ id: mission.id, agent: mission.agent, erasedAt: expect.any(String), copies: [] },
      ...{ cause: 'erased', by: 'admin', reason: 'She asked.' },
    });
    held.open(text);
    expect(await readers).toMatchObject([{ reason: erased }, { reason: erased }]);
    await expect(missions.submit(submission, { idempotencyKey: execution })).rejects.toMatchObject(erased);
    expect(await tablesWith(stack, text)).toEqual([]);
    // The worker's pulse names the mission until its next beat.
    await expect.poll(() => tablesWith(stack, mission.id), { timeout: 30_000 }).toEqual(['requests', 'tombstones']);
  });
});

describe.concurrent('erasure', () => {
  test('takes the children too, detached or not, and only a detached one goes alone', async (context) => {
    const { expect } = context;
    const text = marker();
    const parent = await stack.run('family-blackbox', { url: (await worldFor(context)).url, text });
    const children = await childrenOf(stack, parent);
    await expect(missions.erase(children[0].id)).rejects.toThrow(`erase ${parent.id}`);

    await missions.erase(parent.id);
    expect(await Promise.all(children.map((child) => causeOf(stack, child)))).toEqual(Array(3).fill('erased'));
    expect(await tablesWith(stack, text)).toEqual([]);
  });

  test('needs an operator or an admin of the tenant, and a repeat keeps the first reason', async ({ expect }) => {
    const [member, stranger] = await Promise.all([stack.as('ana'), stack.as('bo', ['admin'], 'other')]);
    const { id } = await member.missions.submit({ agent: 'asking-blackbox' });
    await expect(member.missions.erase(id)).rejects.toMatchObject({ status: 403 });
    await expect(member.holds.place({ missionId: id, reason: 'Mine.' })).rejects.toMatchObject({ status: 403 });
    await expect(stranger.missions.erase(id)).rejects.toMatchObject({ status: 404 });

    expect((await stack.fetch(`/v1/missions/${id}`, { method: 'DELETE' })).status).toBe(202);
    expect(await missions.erase(id, { reason: 'Again.' })).not.toHaveProperty('reason');
    await expect(member.missions.tombstone(id)).rejects.toMatchObject({ status: 403 });
    await expect(stranger.missions.tombstone(id)).rejects.toMatchObject({ status: 404 });
    await expect(stranger.missions.get(id)).rejects.toThrow('There is no mission');
  });

  test('names the forks and later missions that have its text, which go on, and erases them if asked', async ({
    expect,
  }) => {
    const [text, threadId] = [marker(), marker()];
    const first = await stack.run('echo-blackbox', { text }, { threadId });
    const later = await stack.run('asking-blackbox', {}, { threadId });
    const fork = await missions.fork(first.id);
    const unrelated = await stack.submit('echo-blackbox');

    expect((await missions.erase(first.id)).copies).toEqual([later.id, fork.id]);
    await approve(await stack.as('fi', ['finance']), later);
    expect(await stack.settled(later)).toMatchObject({ status: 'completed' });
    expect(await tablesWith(stack, text)).toEqual(['entries']);

    expect((await missions.erase(first.id, { copies: true })).copies).toEqual([]);
    expect([await tablesWith(stack, text), await causeOf(stack, unrelated)]).toEqual([[], 'kept']);
  });

  test('makes an open fork ask before any effect, since what the original did is unknown', async (context) => {
    const world = await worldFor(context);
    const original = await stack.run('slow-blackbox', { url: world.url, text: 1, tool: 'gated' });
    const fork = await stack.settled(await missions.fork(original.id));
    await missions.erase(original.id);
    await approve(await stack.as('fi', ['finance']), fork);
    context.expect((await stack.settled(fork)).waits).toMatchObject([{ label: 'effect_repeats' }]);
    context.expect(world.calls).toEqual([]);
  });

  test('takes messages, asides and text held for it, and a repeated message starts nothing', async ({ expect }) => {
    const [text, threadId] = [marker(), marker()];
    const sender = await stack.as('cy');
    const send = () => sender.messages.send({ text, threadId }, { idempotencyKey: 'first' });
    const first = await send();
    const second = await sender.messages.send({ text: 'Order paper', newSubject: true });
    await Promise.all([first, second].map(({ missionId }) => stack.settled({ id: missionId })));
    await (await stack.as('fi', ['finance'])).messages.send({ text: `Any news on ${text}?`, threadId });
    expect(await sender.messages.send({ text: 'Any news?' })).toMatchObject({ outcome: 'held' });
    expect(await tablesWith(stack, text)).toEqual(['asides', 'entries']);

    await missions.erase(first.missionId);
    expect(await tablesWith(stack, second.missionId)).toContain('held_messages');
    await missions.erase(first.missionId, { copies: true });
    await expect(send()).rejects.toMatchObject(erased);
    expect([await tablesWith(stack, text), await tablesWith(stack, threadId)]).toEqual([[], []]);
    await expect.poll(() => tablesWith(stack, second.missionId), { timeout: 30_000 }).toEqual(['tombstones']);
  });
});

describe.concurrent('expiry', () => {
  test('takes an ended mission with its children, and leaves one whose time has not come', async ({ expect }) => {
    const kept = await stack.run('echo-blackbox');
    expect(Date.parse(kept.expiresAt) - Date.parse(kept.updatedAt)).toBeCloseTo(90 * 86_400_000, -4);
    const mission = await stack.submit('brief-blackbox');
    await expect.poll(() => causeOf(stack, mission), SOON).toBe('expired');
    expect(await stack.sql('select agent from tombstones where ancestors = $1', [[mission.id]])).toHaveLength(1);
    expect(await causeOf(stack, kept)).toBe('kept');
  });

  test('waits for an open detached child, which then stays for its own retention', async (context) => {
    const { expect } = context;
    const parent = await stack.run('brief-blackbox', { url: (await worldFor(context)).url, detach: true });
    await expect.poll(() => wasPassedOver(parent), SOON).toBe(true);
    const child = await stack.settled({ id: parent.result.missionId });
    await approve(await stack.as('fi', ['finance']), child);
    await expect.poll(() => causeOf(stack, parent), SOON).toBe('expired');
    expect(await stack.settled(child)).toMatchObject({ status: 'completed' });

    await missions.erase(parent.id);
    expect(await causeOf(stack, child)).toBe('erased');
  });
});

describe.concurrent('a legal hold', () => {
  test.for([
    ['mission', 'fleeting-stepwise', ({ id }) => ({ missionId: id })],
    ['agent', 'fleeting-blackbox', ({ agent }) => ({ agent })],
  ])('on one %s stops erasure and expiry until it is released', async ([, agent, target], { expect }) => {
    const mission = await stack.run(agent);
    const hold = await holds.place({ ...target(mission), reason: 'Case 12.' });
    await expect(missions.erase(mission.id)).rejects.toMatchObject({
      code: 'legal_hold',
      message: expect.stringMatching(`admin put .* ${hold.id}: Case 12.`),
    });
    await missions.cancel(mission.id);
    await expect.poll(() => wasPassedOver(mission), SOON).toBe(true);

    await holds.release(hold.id, { reason: 'Settled.' });
    await expect.poll(() => causeOf(stack, mission), SOON).toBe('expired');
    expect((await holds.list({ status: 'released' })).items.find(({ id }) => id === hold.id)).toMatchObject({
      ...{ by: 'admin', reason: 'Case 12.' },
      released: { by: 'admin', reason: 'Settled.' },
    });
  });

  test('on a child keeps its parent, and on a parent keeps a detached child', async (context) => {
    const parent = await stack.run('family-stepwise', { url: (await worldFor(context)).url, text: 1 });
    const [, detached] = await childrenOf(stack, parent);
    for (const [held, other] of [
      [detached, parent],
      [parent, detached],
    ]) {
      const hold = await holds.place({ missionId: held.id, reason: 'Audit.' });
      await context.expect(missions.erase(other.id)).rejects.toThrow(`mission ${held.id}`);
      await holds.release(hold.id);
    }
    await missions.erase(detached.id);
    context.expect([await causeOf(stack, parent), await causeOf(stack, detached)]).toEqual(['kept', 'erased']);
  });

  test('is refused where it would hold nothing', async ({ expect }) => {
    await expect(holds.place({ agent: 'tlaker', reason: 'Audit.' })).rejects.toMatchObject({ code: 'unknown_agent' });
    await expect(holds.place({ missionId: 'none', reason: 'Audit.' })).rejects.toMatchObject({ status: 404 });
    await expect(holds.place({ reason: 'Audit.' })).rejects.toThrow('either missionId or agent');
  });
});

test('a retention must be finite', () => {
  for (const retention of ['forever', '99999d'])
    expect(() => defineAgent({ ...talker.program, retention })).toThrow(/retention: must be/);
});

test('an idempotency key is forgotten after 30 days', async () => {
  const submit = async (key) => (await missions.submit({ agent: 'echo-blackbox' }, { idempotencyKey: key })).id;
  const [old, recent] = [await submit('31 days'), await submit('29 days')];
  await stack.sql("update requests set created_at = now() - key::interval where key like '% days'");
  await stack.worker.stop();
  await stack.startWorker();
  await expect.poll(() => submit('31 days'), SOON).not.toBe(old);
  expect(await submit('29 days')).toBe(recent);
});

/** Whether expiry has come to the mission, and put it off. */
async function wasPassedOver({ id }) {
  const [row] = await stack.sql(
    `select expiry_due_at > ended_at + retention + '500 ms' as later
     from missions join manifests on hash = manifest where id = $1`,
    [id],
  );
  return row?.later;
}
