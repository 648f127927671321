import { startModelServer } from 'godwit/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { statusOf } from '../api/support.js';
import { deliveriesOf, SECRET, startReceiver, until } from '../notifications/support.js';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { agents } from './agents.ts';

let stack;
let receiver;
let model;

/** Each reply takes its whole output limit, and so costs one dollar. */
const PRICED = { price: { input: 0, output: 10_000 }, maxOutputTokens: 100 };

beforeAll(async () => {
  receiver = await startReceiver();
  model = await startModelServer(({ model }) =>
    model === 'down' ? { status: 401 } : { text: 'Yes.', usage: { input: 1, output: 100 } },
  );
  const settings = (more) => ({ ...model.settings(), ...PRICED, ...more });
  const config = {
    webhooks: [{ url: receiver.url, secret: SECRET }],
    models: {
      default: settings(),
      down: settings({ model: 'down', fallback: 'rationed' }),
      rationed: settings({ model: 'rationed', limit: { rate: '1/d' } }),
    },
    caps: [
      { costUsd: 5, per: 'month', by: 'label:team', owners: ['user:ola'] },
      { costUsd: 1000, per: 'day', by: 'tenant' },
    ],
  };
  stack = await startStack({ agents, config });
});
afterAll(async () => {
  await stack.stop();
  receiver.close();
  await model.close();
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

  test("a spent cap warns once and blocks its root's label once, and a raise releases it", async () => {
    const prompts = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
    const mission = await stack.submit(`employer-${execution}`, { prompts }, { labels: { team: execution } });
    const use = async () => (await stack.client.caps.list({ value: execution })).items[0].accounts[0];
    await until(async () => (await use())?.blocked && (await get(mission)).usage.costUsd === 5);
    expect((await get(mission)).waits).toMatchObject([{ label: 'cap_spent', data: { cap: 'label-team-month' } }]);
    expect(await use()).toMatchObject({ spentUsd: 5, limitUsd: 5, blocked: 1 });

    const raise = (costUsd) => stack.client.caps.raise('label-team-month', { value: execution, costUsd });
    await expect(raise(5)).rejects.toMatchObject({ status: 422, message: expect.stringContaining('limit of 5') });
    await raise(20);
    expect(await stack.ended(mission)).toMatchObject({ status: 'completed', usage: { costUsd: 7 } });
    expect(await use()).toMatchObject({ spentUsd: 7, reservedUsd: 0, limitUsd: 20, raised: { by: 'admin' } });
    await deliveriesOf(stack, (await stack.client.missions.list({ parentId: mission.id })).items[0]);
    const warnings = receiver.all.map(({ event }) => event).filter(({ warning }) => warning?.value === execution);
    expect(warnings).toMatchObject([{ type: 'cap.warning', recipient: 'ola', warning: { limitUsd: 5 } }]);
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

test.concurrent("a fallback and a framework's request count under the model's limit, and a pause ends their wait", async () => {
  const ask = (name) => stack.submit('thinker-blackbox', { model: name, prompts: ['a'] });
  await stack.ended(await ask('rationed'));
  const missions = [await ask('down'), await stack.submit('fetcher-stepwise', { url: model.settings().baseUrl })];
  for (const mission of missions) {
    await until(() => isParked(mission));
    expect((await get(mission)).queued).toMatchObject([{ for: 'model:rationed' }]);
  }
  expect(await (await stack.fetch('/metrics')).text()).toContain('godwit_queued_calls{for="model:rationed"} 2');
  expect(await stack.client.missions.pause(missions[0].id)).not.toHaveProperty('queued');
  expect(model.requests.filter((request) => request.model === 'rationed')).toHaveLength(1);
});

test.concurrent('the next period releases a mission that a cap has blocked', async () => {
  const prompts = ['a', 'b', 'c', 'd', 'e', 'f'];
  const mission = await stack.submit('thinker-blackbox', { prompts }, { labels: { team: 'patient' } });
  expect(await stack.settled(mission)).toMatchObject({ waits: [{ label: 'cap_spent' }] });
  // All that it spent, and its block, move into an earlier month.
  await stack.sql(
    `with forgotten as (delete from cap_accounts where value = 'patient')
    update waits set cap = regexp_replace(cap, '\\d{4}-\\d\\d', '2020-01') where mission_id = $1`,
    [mission.id],
  );
  expect(await stack.ended(mission)).toMatchObject({ status: 'completed' });
  expect(await stack.ledger(mission, 'wait.decided')).toMatchObject([{ comment: 'A new month has begun.' }]);
});

test.concurrent("only staff see caps, only an admin raises one, and no tenant's admin raises its own", async () => {
  const callers = [stack.as('mo'), stack.as('olu', ['operator']), stack.as('zed', ['admin'], 'zeta'), stack.client];
  const tries = ({ caps }) => [
    caps.list(),
    caps.list({ tenant: 'acme' }),
    caps.raise('label-team-month', { value: 'other', costUsd: 6 }),
    caps.raise('tenant-day', { costUsd: 2000 }),
  ];
  const seen = callers.map(async (caller) => Promise.all(tries(await caller).map(statusOf)));
  expect(await Promise.all(seen)).toEqual([
    [403, 403, 403, 403],
    ['ok', 403, 403, 403],
    ['ok', 403, 'ok', 403],
    ['ok', 'ok', 'ok', 'ok'],
  ]);
});
