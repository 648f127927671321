import { randomUUID } from 'node:crypto';
import { defineAgent, defineTool, z } from 'godwit';
import { runAgent } from 'godwit/testing';
import { expect, test } from 'vitest';

const echo = defineTool({ name: 'echo', description: 'd', input: z.any(), effect: 'read', run: (input) => input });
const agent = (program) => defineAgent({ name: 'a', version: '1', input: z.any(), tools: [echo], ...program });
const script = (run) => agent({ run });

const READS = /It reads (the clock|Math\.random\(\)) at .*replay\.test\.js:\d+/;
const INPUT = /The input of step 0:echo:1 differs: input\.value was .+, and on replay /;

test.concurrent.for([
  ['Date.now() in an input', (ctx) => ctx.invoke(echo, { value: Date.now() }), INPUT],
  ["today's date in an input", (ctx) => ctx.invoke(echo, { value: new Date().toDateString() }), INPUT],
  ['the year in a prompt', (ctx) => ctx.turn(`It is ${new Date().getFullYear()}.`), /step 0:turn:1/],
  ['Math.random() in a fact', (ctx) => ctx.commit('pick', Math.random()), /step 0:pick:1/],
  ['a rare branch', (ctx) => ctx.commit(Math.random() < 1e-9 ? 'rare' : 'usual', 1), /step 0:usual:1.*0:rare:1/],
  ['a step that is nearly always taken', (ctx) => Math.random() < 1 - 1e-9 && ctx.commit('usual', 1), /0:usual:1/],
  ['a step for Sundays', (ctx) => new Date().getUTCDay() === 0 && ctx.invoke(echo, {}), /asked for step 0:echo:1/],
  ['the date only in the result', () => ({ on: new Date().toDateString() }), /result\.on was "Mon Jan 07 2030"/],
  ['a measured duration', () => ({ tookMs: -Date.now() + Date.now() }), /result\.tookMs/],
])('%s fails the test, which is told the step and the line', async ([, run, message], { expect }) => {
  const error = await runAgent(script(run), {}, { now: '2030-01-07T12:00:00Z' }).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'ReplayError', message: expect.stringMatching(message) });
  expect(error.message).toMatch(READS);
});

test('the date in state that is overwritten later fails the test', async () => {
  const durable = agent({
    init: () => ({ round: 0 }),
    step: (_ctx, { round }) => (round < 3 ? { state: { round: round + 1, on: round === 1 && Date() } } : { result: 1 }),
  });
  await expect(runAgent(durable)).rejects.toThrow(/The state for checkpoint 2 differs: state\.on was/);
});

test('what changes without Date or Math.random fails the test too, before the tool is called', async () => {
  let calls = 0;
  const running = runAgent(
    script((ctx) => ctx.invoke(echo, { value: randomUUID() })),
    {},
    { tools: { echo: () => calls++ } },
  );
  await expect(running).rejects.toThrow(INPUT);
  expect(calls).toBe(0);
});

test('code after a wait is checked when the test gets there', async () => {
  const mission = await runAgent(script((ctx) => ctx.sleep('1h').then(() => Date.now())));
  await expect(mission.fastForward()).rejects.toThrow(/result was \d+/);
});

test('time and chance may be read through ctx, in tools, and where nothing depends on them', async () => {
  const originals = [Date, Date.now, Math.random];
  const log = [];
  const careful = script(async (ctx) => {
    log.push(Date.now());
    const ids = [1, 2].map(() => Array.from({ length: 12 }, () => Math.floor(Math.random() * 16)).join());
    const [now, day] = [await ctx.now(), await ctx.step('day', () => new Date().toISOString())];
    const years = [now, new Date(day), new Date(await ctx.invoke(echo, { chance: await ctx.random() }))];
    return { distinct: new Set(ids).size, years: years.map((date) => date.getUTCFullYear()) };
  });
  const mission = await runAgent(careful, {}, { now: '2040-06-01T00:00:00Z', tools: { echo: () => Date.now() } });
  expect(mission.result).toEqual({ distinct: 2, years: [2040, 2040, 2040] });
  expect(log.length).toBeGreaterThan(1);
  expect([Date, Date.now, Math.random]).toEqual(originals);
});
