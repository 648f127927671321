import { defineAction, defineAgent, defineFact, planner, z } from 'godwit';
import { expect, test } from 'vitest';
import { gated, reserve } from '../kit/agents.ts';
import { stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const [url, site, held, done] = ['url', 'site', 'held', 'done'].map((name) => defineFact(name, z.string()));
const calling = (tool, needs, gives) =>
  defineAction({
    name: tool.name,
    needs: [url, needs],
    gives: [gives],
    run: async (ctx, facts) => ({ [gives.name]: await ctx.invoke(tool, { url: facts.url, body: facts[needs.name] }) }),
  });
const program = planner({
  given: [url, site],
  goal: done,
  actions: [calling(reserve, site, held), calling(gated, held, done)],
});
const agents = ['1', '2'].map((version) =>
  defineAgent({
    name: 'mover',
    version,
    current: version === '1',
    input: z.any(),
    tools: [reserve, gated],
    ...program,
  }),
);

test('an operator steps in from the command line, and the ledger says who and why', async (context) => {
  const stack = await stackFor(context, { agents });
  const world = await worldFor(context);
  const { id } = await stack.run('mover', { url: world.url, site: 'Oslo' });
  async function missions(...args) {
    const { stdout, stderr } = await stack.cli('missions', ...args);
    return stdout + stderr;
  }

  await missions('send', id, 'quote', '{"usd":5}');
  expect(await stack.ledger({ id }, 'event')).toMatchObject([{ name: 'quote', value: { usd: 5 } }]);
  expect(await missions('pause', id, '--reason', 'Checking.')).toContain('is paused');
  expect(await missions('correct', id, 'site', '7')).toContain('value: must be string');
  await missions('correct', id, 'site', 'Lima');
  await missions('migrate', id, '--to', '2');
  expect(await missions('resume', id)).toMatch(/is waiting.*"body":"Lima"/s);
  expect(await missions('facts', id)).toContain('held = "Lima"');
  expect(await missions('cancel', id)).toMatch(/is cancelled.*Undone +\d+:reserve:1/s);
  expect(await missions('ledger', id)).toMatch(
    /pause +by admin: Checking.*correct +site = "Lima".*from 1 to 2.*undoing +reserve.*cancel +by admin/s,
  );

  const fork = JSON.parse(
    await missions('fork', id, '--input', JSON.stringify({ url: world.url, site: 'Rome' }), '--json'),
  );
  expect(fork).toMatchObject({ forkOf: id, version: '2', waits: [{ call: { input: { body: 'Rome' } } }] });
});
