import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { agents } from './agents.ts';
import { deliveriesOf, hire, SECRET, startReceiver } from './support.js';

const PLAIN = 'an öpen-sesame!';
const PLAIN_BASE64 = 'sesame12';

let stack;
let people;
let receiver;
/** How missions stood when the receiver answered the webhook in which it had approved them. */
const beforeAnswering = new Map();

beforeAll(async () => {
  receiver = await startReceiver(async ({ path, event: { type, wait, missionId } }) => {
    if (path !== '/all' || type !== 'wait.opened' || !wait.call?.input?.atOnce) return;
    await people.fay.waits.decide(wait.id, { decision: 'approve' });
    beforeAnswering.set(missionId, await stack.ended({ id: missionId }));
  });
  const hook = (name, more) => ({ name, url: `${receiver.url}/${name}`, secret: SECRET, ...more });
  const webhooks = [
    hook('all', { timeout: '80s' }),
    hook('plain', { secret: PLAIN, types: ['wait.settled'] }),
    hook('base64', { secret: PLAIN_BASE64, types: ['wait.settled'] }),
    hook('acme', { tenant: 'acme' }),
  ];
  stack = await startStack({ agents, config: { webhooks, channels: { chat: { agent: 'concierge' } } } });
  people = await hire(stack);
});
afterAll(async () => {
  await stack.stop();
  receiver.close();
});

const ask = async (agent, input) => stack.settled(await people.ana.missions.submit({ agent, input }));

async function hooksOf(mission, path = '/all') {
  await deliveriesOf(stack, mission);
  return receiver.all.filter((hook) => hook.event.missionId === mission.id && hook.path === path);
}
const eventsOf = async (...which) => (await hooksOf(...which)).map(({ event }) => event);

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  test('an approval is told in ledger order, in webhooks that the standard library verifies', async () => {
    const mission = await ask(`refunder-${execution}`, { amount: 40 });
    const [wait] = mission.waits;
    await people.fay.waits.decide(wait.id, { decision: 'approve', comment: 'Fine.' });
    await stack.ended(mission);

    const hooks = await hooksOf(mission);
    const events = hooks.map(({ raw, headers }) => new Webhook(SECRET).verify(raw, headers));
    expect(events.map(({ type, status, recipient }) => [type, status, recipient])).toEqual([
      ['mission.status', 'running', 'ana'],
      ['wait.opened', undefined, undefined],
      ['mission.status', 'waiting', 'ana'],
      ['wait.settled', undefined, undefined],
      ['mission.status', 'running', 'ana'],
      ['mission.status', 'completed', 'ana'],
    ]);
    expect(events.map(({ id }) => id)).toEqual(hooks.map(({ headers }) => headers['webhook-id']));
    expect(new Set(events.map(({ id }) => id)).size).toBe(6);
    expect(events[1]).toMatchObject({ tenant: 'default', threadId: mission.threadId, at: wait.createdAt });
    expect(events[1].url).toBe(`${stack.url}/portal/inbox/${wait.id}`);
    expect(events[1].wait).toEqual(wait);
    expect(events[2].text).toContain('approval of refund by someone with the role finance');
    expect(events[3]).toMatchObject({
      text: 'refund was approved by Fay Example: Fine.',
      wait: { status: 'approved' },
    });
    expect(events[5].text).toBe('The mission completed.\nRefunded 40.');
    expect(() =>
      new Webhook(SECRET).verify(hooks[5].raw.replace('Refunded 40', 'Refunded 99'), hooks[5].headers),
    ).toThrow();
  });

  test('a receiver approves before it answers the webhook, and the mission continues', async () => {
    const mission = await people.ana.missions.submit({
      agent: `refunder-${execution}`,
      input: { amount: 7, atOnce: true },
    });
    await stack.ended(mission);
    const events = await eventsOf(mission);
    expect(beforeAnswering.get(mission.id)).toMatchObject({ status: 'completed', result: { answer: 'Refunded 7.' } });
    expect(events.filter(({ type }) => type === 'wait.opened')).toHaveLength(1);
    expect(await stack.ledger(mission, 'tool')).toHaveLength(1);
  });

  test('reminders, an escalation and a reassignment each name the one person that they are for', async () => {
    const terms = { kind: 'approval', label: 'leave', from: 'manager' };
    const reminded = await ask(`asker-${execution}`, { ...terms, remind: '500ms' });
    const [{ event }] = await receiver.got(
      ({ event }) => event.missionId === reminded.id && event.type === 'wait.reminded',
    );
    expect(event).toMatchObject({ recipient: 'mia', wait: { status: 'open', owners: ['user:mia'] } });
    await people.mia.waits.decide(event.wait.id, { decision: 'approve' });

    const mission = await ask(`asker-${execution}`, { ...terms, escalate: { after: '100ms', to: 'user:ceo' } });
    await stack.entry(mission, ({ kind }) => kind === 'wait.escalated');
    await stack.client.waits.reassign(mission.waits[0].id, { owners: 'user:fin', reason: 'Both are away.' });
    await people.fin.waits.decide(mission.waits[0].id, { decision: 'reject' });
    await stack.ended(mission);

    const events = await eventsOf(mission);
    const of = (type) => events.filter((event) => event.type === type);
    expect(of('wait.opened')).toMatchObject([{ recipient: 'mia' }]);
    expect(of('wait.escalated')).toMatchObject([
      { recipient: 'ceo', wait: { owners: ['user:mia', 'user:ceo'] } },
      { recipient: 'fin', reassigned: { by: 'admin', reason: 'Both are away.' } },
    ]);
    expect(events.at(-1)).toMatchObject({ status: 'failed', text: 'It failed. Fin Example rejected leave.' });
  });
});

test.concurrent('a secret without the prefix verifies as plain text, and as base64 where it is that too', async () => {
  const mission = await ask('asker-stepwise', { kind: 'time', until: '100ms' });
  await stack.ended(mission);
  const [[plain, ...unwanted], [base64]] = [await hooksOf(mission, '/plain'), await hooksOf(mission, '/base64')];
  const verified = ({ raw, headers }, ...secret) => new Webhook(...secret).verify(raw, headers).type;
  expect(unwanted).toEqual([]);
  expect(verified(plain, Buffer.from(PLAIN), { format: 'raw' })).toBe('wait.settled');
  expect(verified(base64, PLAIN_BASE64, { format: 'raw' })).toBe('wait.settled');
  expect(verified(base64, PLAIN_BASE64)).toBe('wait.settled');
});

test.concurrent("a tenant's webhook, and its operators, hear of no other tenant", async () => {
  const [member, operator] = [await stack.as('al', ['member'], 'acme'), await stack.as('op', ['operator'], 'acme')];
  const [theirs, ours] = [
    await member.missions.submit({ agent: 'echo-blackbox', input: 1 }),
    await ask('echo-blackbox', 2),
  ];
  await member.missions.get(theirs.id, { wait: 60 });
  expect(await eventsOf(ours, '/acme')).toEqual([]);
  expect((await eventsOf(theirs, '/acme')).at(-1)).toMatchObject({ tenant: 'acme', status: 'completed' });

  const { items } = await operator.deliveries.list();
  expect(new Set(items.map(({ missionId }) => missionId))).toEqual(new Set([theirs.id]));
  await expect(stack.client.deliveries.retry(items[0].id)).rejects.toMatchObject({ status: 404 });
  await expect(member.deliveries.list()).rejects.toMatchObject({ status: 403 });
  await expect(member.deliveries.retry(items[0].id)).rejects.toMatchObject({ status: 403 });
});

test.concurrent("a follow-up's reply, and the answer to the message that began it all, go back to the sender", async () => {
  const { missionId: id, threadId } = await people.fin.messages.send({ text: 'Refund A-1.', channel: 'chat' });
  const mission = await stack.settled({ id });
  const { reply } = await people.fin.messages.send({ text: 'Any news?', threadId, channel: 'mail' });
  await people.fay.waits.decide(mission.waits[0].id, { decision: 'approve' });
  await stack.ended(mission);
  expect((await eventsOf(mission)).filter(({ type }) => type === 'message.sent')).toMatchObject([
    { threadId, recipient: 'fin', channel: 'mail', text: reply },
    { threadId, recipient: 'fin', channel: 'chat', text: 'Refunded 5.' },
  ]);
});

test.concurrent('awkward text arrives unchanged, and a huge wait arrives abridged', async () => {
  const note = 'nul \0, half \ud83d, C:\\new\\u0000';
  const opened = async (input) =>
    (await hooksOf(await ask('refunder-blackbox', input))).find(({ event }) => event.wait);
  const [odd, huge] = await Promise.all([opened({ note }), opened({ note: 'x'.repeat(3e6) })]);
  expect(new Webhook(SECRET).verify(odd.raw, odd.headers).wait.call.input).toEqual({ note });
  expect(huge.event).toMatchObject({ abridged: true, wait: { label: 'refund', owners: ['role:finance'] } });
  expect(huge.raw.length).toBeLessThan(5000);
});

test("a child's waits are told, and its status is left to its parent", async () => {
  const mission = await ask('delegator', { amount: 40 });
  const [wait] = mission.waits;
  await people.fay.waits.decide(wait.id, { decision: 'approve' });
  await stack.ended(mission);
  expect((await eventsOf({ id: wait.missionId })).map(({ type }) => type)).toEqual(['wait.opened', 'wait.settled']);
  expect((await eventsOf(mission)).at(-1)).toMatchObject({ type: 'mission.status', status: 'completed' });
});
