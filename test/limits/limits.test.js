import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { deliveriesOf, SECRET, startReceiver, until } from '../notifications/support.js';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { agents } from './agents.ts';

let stack;
let receiver;

beforeAll(async () => {
  receiver = await startReceiver();
  stack = await startStack({ agents, config: { webhooks: [{ url: receiver.url, secret: SECRET }] } });
});
afterAll(async () => {
  await stack.stop();
  receiver.close();
});

const get = ({ id }) => stack.client.missions.get(id);
const isParked = async ({ id }) =>
  (await stack.sql("select from tickets where mission_id = $1 and state = 'parked'", [id])).length > 0;
const bodiesOf = (world) => world.calls.map(({ body }) => body);

async function toldOf(mission) {
  await deliveriesOf(stack, mission);
  const events = receiver.all.map(({ event }) => event).filter(({ missionId }) => missionId === mission.id);
  return events.map(({ type, status }) => status ?? type);
}

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const call = (tool, world, bodies, more) =>
    stack.submit(`caller-${execution}`, { tool: `${tool}_${execution}`, url: world.url, bodies }, more);

  test('calls over a limit leave their activities, and go on in order with no attempt used', async (context) => {
    const first = gate();
    const world = await worldFor(context, ({ body }) => first.opened.then(() => body));
    await call('single', world, ['a']);
    await world.called();
    const queued = [];
    for (const body of ['b', 'cancelled', 'c']) {
      queued.push(await call('single', world, [body]));
      await until(() => isParked(queued.at(-1)));
    }
    const [b, cancelled, c] = queued;
    const queue = `tool:single_${execution}`;
    expect(await get(b)).toMatchObject({ status: 'running', waits: [], queued: [{ for: queue }] });
    const workflow = stack.temporal.workflow.getHandle(b.id);
    await until(async () => (await workflow.describe()).raw.pendingActivities.length === 0);
    await stack.client.missions.cancel(cancelled.id);
    expect(await stack.ended(cancelled)).toMatchObject({ status: 'cancelled' });

    first.open();
    expect(await stack.ended(c)).toMatchObject({ result: ['c'] });
    await stack.ended(b);
    expect(bodiesOf(world)).toEqual(['a', 'b', 'c']);
    expect(await stack.ledger(b, 'claim')).toMatchObject([{ attempt: 1 }]);
    expect(await stack.ledger(b, 'tool')).toMatchObject([{ queued: { for: queue } }]);
    expect(await toldOf(b)).toEqual(['running', 'completed']);
  });

  test("a queued call ends at its mission's time limit", async (context) => {
    const world = await worldFor(context);
    await stack.ended(await call('daily', world, [1]));
    const late = await call('daily', world, [2], { constraints: { timeLimit: '2s' } });
    expect(await stack.ended(late)).toMatchObject({ status: 'failed', error: { code: 'time_limit' } });
    expect(bodiesOf(world)).toEqual([1]);
  });

  test('missions over their concurrency stay queued, oldest first, and one that waits holds no place', async (context) => {
    const first = gate();
    const world = await worldFor(context, ({ body }) => first.opened.then(() => body));
    const submit = (body, asks) => stack.submit(`solo-${execution}`, { url: world.url, body, asks });
    const asker = await stack.settled(await submit('asker', true));
    await submit('a');
    await world.called();
    const [b, cancelled, c] = [await submit('b'), await submit('cancelled'), await submit('c')];
    await stack.client.waits.decide(asker.waits[0].id, { decision: 'answer', value: 1 });
    await stack.entry(asker, ({ status }) => status === 'queued');
    await stack.client.missions.cancel(cancelled.id);
    expect(await stack.ended(cancelled)).toMatchObject({ status: 'cancelled' });
    expect(await get(b)).toMatchObject({ status: 'queued', queued: [{ for: `agent:solo-${execution}` }] });

    first.open();
    await stack.ended(c);
    expect(bodiesOf(world)).toEqual(['a', 'asker', 'b', 'c']);
  });

  test('an agent that may run once at a time can start itself', async () => {
    expect(await stack.ended(await stack.submit(`nested-${execution}`, 2))).toMatchObject({ result: 'done' });
  });

  test("a sleep, its own or its child's, is not announced, but the wait after it is", async () => {
    const mission = await stack.submit(`guardian-${execution}`);
    const { seq } = await stack.entry(mission, ({ terms }) => terms?.label === 'awake');
    await stack.entry(mission, (entry) => entry.seq > seq && entry.status === 'waiting');
    const [child] = (await stack.client.missions.list({ parentId: mission.id })).items;
    // The child's end is news, since the parent goes on.
    expect((await toldOf(mission)).filter((told) => told !== 'running')).toEqual(['wait.opened', 'waiting']);
    expect(await toldOf(child)).toEqual([]);
    expect((await stack.client.waits.list({ missionId: mission.id })).items).toHaveLength(3);
    expect((await stack.client.waits.list()).items.filter(({ kind }) => kind === 'time')).toEqual([]);
  });
});
