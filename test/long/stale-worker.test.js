import { EventEmitter, once } from 'node:events';
import { startModelServer } from 'godwit/testing';
import { describe, expect, test } from 'vitest';
import { bothWays, sequence } from '../fixtures/world-agents.ts';
import { startProxy } from '../support/proxy.js';
import { stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const agents = [...sequence, ...bothWays({ name: 'asker', run: (ctx) => ctx.turn('Well?') })];

/** The last statement before a call: its claim, or else the reading of the requester's roles. */
const [CLAIM, ROLES] = ['"kind":"claim"', 'directory_handles'];

/**
 * Gives a mission to a worker that stalls once it has sent a statement with this text: the database's replies are held
 * back, and Temporal hears no more of it. Another takes over. `wake` lets the first go on, and waits until it is done.
 */
async function stallAfter(context, text, [agent, input], models = {}) {
  const config = { models, engine: { heartbeatTimeout: '2s' } };
  const stack = await stackFor(context, { agents, config, worker: false, env: { GODWIT_LOG_LEVEL: 'silent' } });
  const database = new URL(stack.env.DATABASE_URL);
  const heard = new EventEmitter();
  const clients = [];
  let state = 'before';

  const toTemporal = await startProxy(...stack.env.TEMPORAL_ADDRESS.split(':'));
  const toDatabase = await startProxy(database.hostname, database.port, (client) => {
    clients.push(client);
    if (state === 'stalled') client.cork();
    client.on('data', (data) => {
      if (/append_entries|read_tail/.test(data)) heard.emit('ledger');
      if (state !== 'before' || !data.includes(text)) return;
      state = 'stalled';
      for (const each of clients) each.cork();
      toTemporal.cut();
      heard.emit('stalled');
    });
  });
  context.onTestFinished(() => Promise.all([toTemporal.close(), toDatabase.close()]));
  database.port = toDatabase.port;
  // With the default timeout it might give up on the held statement before it is woken.
  const env = {
    DATABASE_URL: database.href,
    TEMPORAL_ADDRESS: `127.0.0.1:${toTemporal.port}`,
    GODWIT_DATABASE_TIMEOUT: '2m',
  };
  const stalled = await stack.startWorker({ env });
  const [mission] = await Promise.all([stack.submit(agent, input), once(heard, 'stalled')]);
  await stack.startWorker();

  async function wake() {
    state = 'woken';
    for (const client of clients) client.uncork();
    await once(heard, 'ledger');
    toTemporal.restore();
    await stalled.stop();
  }
  return { stack, mission: await stack.settled(mission), wake };
}

describe('a worker that wakes from a stall', () => {
  test.concurrent('does not begin a step that another has recorded meanwhile', async (context) => {
    const { url, calls } = await worldFor(context);
    const { mission, wake } = await stallAfter(context, ROLES, ['sequence-stepwise', { url }]);
    await wake();
    expect(mission).toMatchObject({ status: 'completed', result: [1] });
    expect(calls).toHaveLength(1);
  });

  test.concurrent('leaves an unsafe call to the operator who has been asked about it', async (context) => {
    const { url, calls } = await worldFor(context);
    const { stack, mission, wake } = await stallAfter(context, CLAIM, ['sequence-blackbox', { url, tool: 'pay_soon' }]);
    await wake();
    expect(mission).toMatchObject({ status: 'blocked', waits: [{ label: 'outcome_unknown' }] });
    expect(calls).toEqual([]);
    expect(await stack.answer(mission, { action: 'retry' })).toMatchObject({ status: 'completed', result: [1] });
    expect(calls).toHaveLength(1);
  });

  test.concurrent('does not pay for a turn that has its answer', async (context) => {
    const model = await startModelServer(() => 'Yes.');
    context.onTestFinished(model.close);
    const { mission, wake } = await stallAfter(context, CLAIM, ['asker-stepwise'], { default: model.settings() });
    await wake();
    expect(mission.status).toBe('completed');
    expect(model.requests).toHaveLength(1);
  });
});
