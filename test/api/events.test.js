import { once } from 'node:events';
import { Server } from 'node:http';
import { connect } from 'node:net';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { sequence } from '../fixtures/world-agents.ts';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { collect, problemOf } from './support.js';

let stack;
beforeAll(async () => {
  stack = await startStack({ agents: sequence });
});
afterAll(() => stack.stop());

const open = (api, { id }, after) =>
  fetch(`${api.url}/v1/missions/${id}/events`, {
    headers: { authorization: `Bearer ${stack.key}`, ...(after && { 'last-event-id': after }) },
  });
const eventsOf = ({ body }) => body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
const asEvent = (entry) => ({ id: String(entry.seq), event: entry.kind, data: JSON.stringify(entry) });
const isSecondResult = ({ kind, result }) => kind === 'tool' && result === 2;

/** A mission of four calls, whose third is held until `release`. */
async function heldMission(context, execution = 'stepwise') {
  const held = gate();
  const world = await worldFor(context, (call) => (call.body === 3 ? held.opened : call.body));
  const mission = await stack.submit(`sequence-${execution}`, { url: world.url, count: 4 });
  return { mission, world, release: () => held.open(3) };
}

describe.each(EXECUTIONS)('%s', (execution) => {
  test('reconnecting after every event and across a restart gives no gap, no repeat and one end', async (context) => {
    const { mission, release } = await heldMission(context, execution);
    let api = await stack.startApi();
    const seen = [];
    for (let reply = await open(api, mission); reply.status !== 204; reply = await open(api, mission, seen.at(-1).id)) {
      expect(reply.headers.get('content-type')).toBe('text/event-stream');
      for await (const event of eventsOf(reply)) {
        seen.push(event);
        break;
      }
      if (isSecondResult(JSON.parse(seen.at(-1).data))) {
        await api.stop();
        release();
        api = await stack.startApi();
      }
    }
    const ledger = (await stack.ledger(mission)).map(asEvent);
    expect(seen).toEqual(ledger);
    expect(seen.filter(({ event }) => event === 'ended')).toEqual([seen.at(-1)]);
    expect(await collect(eventsOf(await open(api, mission)))).toEqual(ledger);
    expect(await collect(eventsOf(await open(api, mission, '3')))).toEqual(ledger.slice(3));
  });

  test("the client's stream goes on by itself when the API comes back", async (context) => {
    const { mission, release } = await heldMission(context, execution);
    const api = await stack.startApi();
    const seen = [];
    for await (const entry of api.client.missions.events(mission.id)) {
      seen.push(entry);
      if (!isSecondResult(entry)) continue;
      await api.stop();
      release();
      await stack.startApi({ env: { PORT: new URL(api.url).port } });
    }
    expect(seen).toEqual(await stack.ledger(mission));
    expect(seen.at(-1)).toMatchObject({ kind: 'ended', result: [1, 2, 3, 4] });
  });
});

test('a Last-Event-ID that no event had is refused', async (context) => {
  const { mission, release } = await heldMission(context);
  for (const after of ['abc', '-1', '1000']) {
    expect(await problemOf(open(stack, mission, after))).toMatchObject({ errors: [{ field: 'last-event-id' }] });
  }
  release();
  await stack.settled(mission);
});

test('wait= holds the reply until the mission stops or the seconds pass', async (context) => {
  const { mission, world, release } = await heldMission(context);
  const holding = stack.client.missions.get(mission.id, { wait: 600 });
  await world.called(3);
  expect(await stack.client.missions.get(mission.id, { wait: 0.2 })).toMatchObject({ status: 'running' });
  release();
  expect(await holding).toMatchObject({ status: 'completed' });
});

// Had they held it up, the server would have cut their connections, and reading them would fail.
test('an open stream and a held reply are ended cleanly by a shutdown', async (context) => {
  const { mission, world, release } = await heldMission(context);
  const api = await stack.spawn('api');
  await world.called(3);
  const holding = fetch(`${api.url}/v1/missions/${mission.id}?wait=600`, {
    headers: { authorization: `Bearer ${stack.key}` },
  });
  const seen = [];
  let stopped;
  for await (const { data } of eventsOf(await open(api, mission))) {
    seen.push(JSON.parse(data));
    if (isSecondResult(seen.at(-1))) stopped = api.stop();
  }
  expect(await stopped).toBe(0);
  expect(seen).toEqual(await stack.ledger(mission));
  expect(await (await holding).json()).toMatchObject({ status: 'running' });
  release();
  await stack.settled(mission);
});

test('a connection that was opened and never used does not hold up a shutdown', async ({ onTestFinished }) => {
  const api = await stack.startApi();
  const spare = connect(new URL(api.url).port, '127.0.0.1');
  await once(spare, 'connect');
  await api.client.me();
  const force = vi.spyOn(Server.prototype, 'closeAllConnections');
  onTestFinished(() => force.mockRestore());
  await Promise.all([api.stop(), once(spare, 'close')]);
  expect(force).not.toHaveBeenCalled();
});
