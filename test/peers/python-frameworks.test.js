import { join } from 'node:path';
import { startModelServer } from 'godwit/testing';
import { beforeEach, describe, expect, test } from 'vitest';
import { ROOT } from '../../scripts/sources.js';
import { EFFECTS, EXAMPLE_HOST, expectToSurviveKills, REQUEST, shopAndModel } from '../hosts/framework.js';
import { EXAMPLES, FRAMEWORKS, KIT } from '../hosts/support.js';
import { calling } from '../support/model.js';
import { cleanEnv } from '../support/process.js';
import { exec, needs } from '../support/programs.js';
import { stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

/** Each framework brings the kit's two dependencies along. */
async function pythonOf(framework) {
  const requirements = join(EXAMPLES, `requirements/${framework}.txt`);
  const { stdout } = await exec(join(ROOT, 'scripts/python-env.sh'), [framework, requirements]);
  return join(stdout.trim(), 'bin/python');
}

/** The example, and an agent that gives the stack of every other thread that runs an agent or waits for a step. */
const WITH_THREAD_COUNT = `
import sys, threading, traceback
import EXAMPLE
from godwit import agent, serve

@agent
def threads(ctx):
    stacks = ("".join(traceback.format_stack(frame)) for id, frame in sys._current_frames().items() if id != threading.get_ident())
    return [stack for stack in stacks if ", in _main" in stack or "godwit/_handle.py" in stack]

serve()`;

beforeEach((context) => needs(context, 'python3'));

describe.for(FRAMEWORKS)('%s', (framework) => {
  test('its plain version runs with no Godwit', async (context) => {
    const { shop, model, effects, answer } = await shopAndModel(context);
    const address = { OPENAI_BASE_URL: model.settings().baseUrl, OPENAI_API_KEY: 'unused' };
    const env = cleanEnv({ ...EXAMPLE_HOST.env, ...address, SHOP_URL: shop.url });
    const running = exec(await pythonOf(framework), [`${framework}_plain.py`], {
      cwd: EXAMPLES,
      env,
    });
    running.child.stdin.end(`${REQUEST}\n`);
    expect((await running).stdout).toContain(answer);
    expect(effects()).toEqual(EFFECTS);
  });

  test('missions side by side leave no thread while they wait, and a rejection reaches the model', async (context) => {
    const shop = await worldFor(context);
    const model = await startModelServer(({ messages }) => {
      const results = messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
      const order = /A-\d/.exec(messages[0].text)[0];
      const calls = [calling('look_up', { order }), calling('refund', { order, amount: 5 })].flatMap(
        (each) => each.calls,
      );
      return results.length > 0 ? results.join(' ') : { calls };
    });
    context.onTestFinished(model.close);
    const args = ['-c', WITH_THREAD_COUNT.replace('EXAMPLE', `${framework}_hosted`)];
    const env = { ...EXAMPLE_HOST.env, SHOP_URL: shop.url, PYTHONPATH: KIT };
    const hosts = { support: { command: await pythonOf(framework), args, env, cwd: EXAMPLES } };
    const stack = await stackFor(context, { config: { hosts, models: { default: model.settings() } } });
    const orders = ['A-1', 'A-2', 'A-3', 'A-4', 'A-5', 'A-6'];

    const waiting = await Promise.all(orders.map((order) => stack.run('support', { request: `Refund ${order}.` })));
    expect(waiting.map(({ waits, error }) => error ?? waits[0].call?.input.order ?? waits[0].reason)).toEqual(orders);
    await expect.poll(async () => (await stack.run('threads')).result, { timeout: 15_000, interval: 500 }).toEqual([]);

    const finance = await stack.as('sam', ['finance']);
    for (const [index, { waits }] of waiting.entries())
      await finance.waits.decide(waits[0].id, { decision: index === 0 ? 'reject' : 'approve' });
    const results = await Promise.all(waiting.map(async (mission) => (await stack.settled(mission)).result));
    expect(results).toEqual(orders.map((order) => expect.stringContaining(order)));
    expect(results.map((text) => text.includes('Error (rejected)'))).toEqual([true, ...Array(5).fill(false)]);
    expect([model.requests.length, shop.calls.length]).toEqual([12, 11]);
  });

  test('hosted, it outlasts a killed host and a killed worker, and repeats no call', async (context) =>
    expectToSurviveKills(context, framework, await pythonOf(framework)));
});
