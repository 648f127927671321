import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, z } from 'godwit';
import { expect, test } from 'vitest';
import { replay, simulate } from './simulation.js';

const agent = (run) => defineAgent({ name: 'a', version: '1', input: z.any(), run });
const record = async (run) => (await simulate(agent(run), { call: () => ({ result: { n: 1 } }) })).ledger;

test.each([
  ['other input', (ctx) => ctx.invoke('pay', { amount: 6 }), /step 0:pay:1.*asked for it with other input/],
  ['another step', (ctx) => ctx.invoke('refund', { amount: 5 }), /step 0:pay:1.*asked for 0:refund:1 instead/],
  ['another kind of step', (ctx) => ctx.commit('pay', { amount: 5 }), /step 0:pay:1.*other input/],
  ['no step', () => 'done', /step 0:pay:1.*returned without asking/],
])('a replay that asks for %s diverges, and names the step', async (_, changed, reason) => {
  const ledger = await record((ctx) => ctx.invoke('pay', { amount: 5 }));
  const { fault } = await replay(agent(changed), ledger);
  expect(fault).toMatchObject({ cause: 'divergence', reason: expect.stringMatching(reason) });
});

test('the order of keys in an input is no divergence', async () => {
  const ledger = await record((ctx) => ctx.invoke('pay', { a: 1, b: { c: 2, d: 3 } }));
  const { fault, run } = await replay(
    agent((ctx) => ctx.invoke('pay', { b: { d: 3, c: 2 }, a: 1 })),
    ledger,
  );
  expect([fault, run.ending]).toEqual([undefined, { result: { n: 1 } }]);
});

test('a replay waits for code that awaits something foreign between its steps', async () => {
  const ledger = await record((ctx) => ctx.invoke('pay', 1));
  const { fault, run } = await replay(
    agent((ctx) => sleep(20).then(() => ctx.invoke('pay', 1))),
    ledger,
    60_000,
  );
  expect([fault, run.ending]).toEqual([undefined, { result: { n: 1 } }]);
});

test('changing an input after asking does not change the call', async () => {
  const input = { amount: 5 };
  const { run } = await replay(
    agent((ctx) => {
      const handle = ctx.invoke('pay', input);
      input.amount = 500;
      return handle;
    }),
    await record(() => {}),
  );
  expect(run.pending.map((request) => request.input)).toEqual([{ amount: 5 }]);
});
