import fc from 'fast-check';
import { defineAgent, z } from 'godwit';
import { expect, test } from 'vitest';
import { interpret, program } from './programs.js';
import { replay, simulate } from './simulation.js';

const agent = (code) => defineAgent({ name: 'random', version: '1', input: z.any(), ...code });

const MODES = {
  script: (tree) => agent({ run: (ctx) => interpret(ctx, tree) }),
  durable: (tree) =>
    agent({
      init: () => [],
      step: async (ctx, done) =>
        done.length < 2 ? { state: [...done, await interpret(ctx, tree)] } : { result: done },
    }),
};

test.each(Object.keys(MODES))(
  'a %s agent keeps one key a step and one result, whatever the order and the crashes',
  async (mode) => {
    const tally = { steps: 0, repeats: 0, joined: 0, awaited: 0 };
    const property = fc.asyncProperty(program, fc.infiniteStream(fc.nat(99)), async (tree, dice) => {
      const roll = () => dice.next().value;
      const random = MODES[mode](tree);
      const inputs = new Map();
      const keys = new Map();
      function call(key, { body }) {
        const place = `${Number.parseInt(key, 10)} ${body.path}`;
        if (inputs.has(key)) tally.repeats++;
        expect(inputs.get(key) ?? body).toEqual(body);
        expect(keys.get(place) ?? key).toBe(key);
        inputs.set(key, body);
        keys.set(place, key);
        return body.fails ? { error: { code: 'no', message: key } } : { result: [key, roll()] };
      }

      // No run of bad luck may go on for ever.
      let crashes = 30;
      const crash = () => roll() % 5 === 1 && crashes-- > 0;
      const { ledger, ending, fault } = await simulate(random, { call, choose: (n) => roll() % n, crash });

      expect(fault).toBeUndefined();
      expect(ending).toHaveProperty('result');
      const recorded = ledger.filter((entry) => entry.kind === 'tool').map((entry) => entry.step);
      expect(recorded.toSorted()).toEqual([...inputs.keys()].toSorted());
      const again = await replay(random, ledger);
      expect([again.fault, again.run.pending, again.run.ending]).toEqual([undefined, [], ending]);
      tally.steps += recorded.length;
      for (const { kind } of ledger) if (kind in tally) tally[kind]++;
    });
    await fc.assert(property, { seed: 20_260_101, numRuns: 480 });
    expect(tally.steps).toBeGreaterThan(2000);
    expect(Math.min(tally.repeats, tally.joined, tally.awaited)).toBeGreaterThan(200);
  },
);

test.each([
  ['left', [0, 1, 0]],
  ['right', [0, 0, 1]],
])('the %s of two branches that each write twice wins, also with a crash after every entry', async (winner, order) => {
  const racer = agent({
    run(ctx) {
      const branch = async (name) =>
        (await ctx.invoke('write', `${name}1`)) && (await ctx.invoke('write', `${name}2`)) && name;
      return Promise.race([branch('left'), branch('right')]);
    },
  });
  const run = async (crash) => {
    const writes = [];
    const picks = [...order];
    const call = (key, input) => ({ result: writes.push(`${key} ${input}`) });
    const { ending } = await simulate(racer, { call, choose: () => picks.shift() ?? 0, crash });
    return { ending, writes };
  };
  let moment = 0;
  const crashing = await run(() => moment++ % 2 === 1);
  expect(crashing).toEqual(await run(() => false));
  expect(crashing.ending).toEqual({ result: winner });
});
