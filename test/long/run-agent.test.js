import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineAgent, defineTool, RetryableError, z } from 'godwit';
import { runAgent } from 'godwit/testing';
import { expect, test } from 'vitest';

const FRIDAY = '2030-01-04T09:00:00Z';
const Amount = z.object({ amount: z.number() });

const tool = (name, more) =>
  defineTool({ name, description: 'd', input: Amount, effect: 'idempotent', run: (input) => input, ...more });
const agent = (run, more) => defineAgent({ name: 'a', version: '1', input: z.any(), run, ...more });
const caller = (called) =>
  agent((ctx) => ctx.invoke(called, { amount: 500 }).catch(({ code }) => code), { tools: [called] });
const gated = (approval) => caller(tool('pay', { approval }));
const times = ({ ledger }, kind) => ledger.filter((entry) => entry.kind === kind).map(({ at }) => at.slice(0, 16));

test('a replaced tool keeps its gate, and only its owners can approve or edit the call', async () => {
  const options = {
    as: 'mei',
    people: { mei: { manager: 'tunde' } },
    tools: { pay: ({ amount }) => `paid ${amount}` },
  };
  const mission = await runAgent(gated({ from: 'manager' }), {}, options);
  expect(mission).toMatchObject({ status: 'waiting', calls: [], waits: [{ owners: ['user:tunde'] }] });
  await expect(mission.approve({ as: 'mei' })).rejects.toThrow('Only an owner may decide');
  await expect(mission.approve({ as: 'tunde', input: { amount: 'all' } })).rejects.toThrow('input.amount');

  await mission.approve({ as: 'tunde', input: { amount: 80 } });
  expect(mission).toMatchObject({ result: 'paid 80', calls: [{ tool: 'pay', input: { amount: 80 } }] });
  await expect(mission.approve()).rejects.toThrow('There is no wait to approve. The mission is completed.');
});

test('owners who are not named are stood in for, a different one each time', async () => {
  const mission = await runAgent(gated({ from: ['manager', 'role:finance'], quorum: 3 }));
  await Promise.all([mission.approve(), mission.approve()]);
  expect(mission.status).toBe('waiting');
  expect((await mission.approve()).result).toEqual({ amount: 500 });

  const refused = await runAgent(gated({ from: 'role:finance' }), {}, { people: { sam: { roles: ['finance'] } } });
  expect(await refused.reject({ as: 'sam' })).toMatchObject({ result: 'rejected', calls: [] });
});

test('reminders, escalation and the deadline happen at their own times, on that mission alone', async () => {
  const rule = {
    from: 'manager',
    deadline: '2 working days',
    remind: '30h',
    escalate: { after: '1d', to: 'role:cfo' },
  };
  const [mission, other] = await Promise.all([1, 2].map(() => runAgent(gated(rule), {}, { now: FRIDAY })));
  await mission.fastForward('25h');
  expect(mission.waits[0].owners).toContain('role:cfo');
  await mission.fastForward();
  expect(mission.result).toBe('expired');
  expect(times(mission, 'wait.reminded')).toEqual(['2030-01-05T15:00', '2030-01-06T21:00', '2030-01-08T03:00']);
  expect(times(mission, 'ended')).toEqual(['2030-01-08T09:00']);
  expect(times(await other.approve(), 'ended')).toEqual(['2030-01-04T09:00']);
  await expect(mission.fastForward('soon')).rejects.toThrow('must be a duration');
});

test('answers, events, messages and sleeps reach the agent', async () => {
  const asker = agent(async (ctx) => {
    const [size, colour] = await Promise.all(
      ['size', 'colour'].map((label) => ctx.await({ kind: 'answer', label, schema: z.string() })),
    );
    const early = await ctx.await({ kind: 'event', label: 'packed' });
    const shipped = await ctx.await({ kind: 'event', label: 'shipped', from: 'role:carrier' });
    const [{ text, by }] = await ctx.await({ kind: 'message' });
    await ctx.sleep('30d');
    return [size, colour, early, shipped, text, by, (await ctx.now()).toISOString().slice(0, 10)];
  });
  const mission = await runAgent(asker, {}, { now: FRIDAY, as: 'mei' });
  await mission.sendEvent('packed', 1);
  await mission.answer('red', { wait: 'colour' });
  await mission.answer('large');
  await mission.sendEvent('shipped', 2);
  await mission.sendMessage('Thanks');
  expect((await mission.fastForward('29d')).status).toBe('waiting');
  expect((await mission.fastForward('9d')).result).toEqual(['large', 'red', 1, 2, 'Thanks', 'mei', '2030-02-03']);
});

test('backoffs pass at once, and a blocked mission is answered as its operator', async () => {
  const run = (_input, { attempt }) => (attempt > 3 ? 'up' : Promise.reject(new RetryableError('down')));
  const mission = await runAgent(caller(tool('flaky', { run, retry: { attempts: 3, backoff: '1h' } })));
  expect(mission).toMatchObject({ status: 'blocked', waits: [{ label: 'retries_spent' }], calls: { length: 3 } });
  expect((await mission.answer({ action: 'retry' })).result).toBe('up');
});

test("a declared agent runs from its file without the file's secrets, and reaches no outside system", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), 'godwit-testing-'));
  context.onTestFinished(() => rmSync(folder, { recursive: true }));
  const config = join(folder, 'godwit.yaml');
  writeFileSync(
    config,
    `models: { default: { api: anthropic, model: real, apiKey: "\${UNSET_KEY}" } }
tools: { pay: { description: Pay., http: { url: "\${UNSET_URL}" } } }
mcp: { tickets: { command: no-such-program, approval: { from: [role:desk] } }, wiki: { command: nor-this } }
agents:
  support: { instructions: Help., tools: [pay, tickets] }
  untested: { instructions: Read., model: fast, tools: [wiki, tickets_list] }`,
  );
  const model = [
    {
      calls: [
        { name: 'pay', input: {} },
        { name: 'tickets_close', input: { id: 7 } },
      ],
    },
    'Done.',
  ];
  const run = (tools) => runAgent('support', { goal: 'Refund me.' }, { config, model, tools });

  const mission = await run({ pay: () => 'paid', tickets_close: () => 'closed' });
  expect(mission.waits).toMatchObject([{ label: 'tickets_close', owners: ['role:desk'] }]);
  expect((await mission.approve()).result).toEqual({ answer: 'Done.' });
  expect(mission.modelRequests[1]).toMatchObject({ api: 'anthropic', instructions: expect.stringContaining('Help.') });
  expect(mission.modelRequests[1].messages.at(-1).text).toContain('closed');
  await expect(run({ tickets_close: () => 'closed' })).rejects.toThrow('pay would call an outside system');
});

test('a misspelt tool, a bad input and a bad time are refused', async () => {
  const strict = agent(() => 1, { input: Amount, tools: [tool('pay')] });
  await expect(runAgent(strict, { amount: 1 }, { tools: { pya() {} } })).rejects.toThrow('no tool pya');
  await expect(runAgent(strict, { amount: '1' })).rejects.toThrow('input.amount');
  await expect(runAgent(strict, { amount: 1 }, { now: 'noon' })).rejects.toThrow('now: "noon" is not a time');
});

test("a child's wait is the parent's, and a cancel stops the child and undoes what both did", async () => {
  const release = tool('release');
  const reserve = tool('reserve', { compensate: { tool: release } });
  const pay = tool('pay', { approval: { from: 'manager' } });
  const reserveThen = (amount, next) => (ctx) => ctx.invoke(reserve, { amount }).then(() => next(ctx));
  const child = agent(
    reserveThen(2, (ctx) => ctx.invoke(pay, { amount: 2 })),
    { name: 'child', tools: [reserve, pay] },
  );
  const parent = agent(
    reserveThen(1, (ctx) => ctx.spawn(child, {})),
    { tools: [reserve], agents: [child] },
  );
  const made = ({ calls }) => calls.map(({ tool, input }) => `${tool} ${input.amount}`);

  const approved = await (await runAgent(parent)).approve();
  expect(approved).toMatchObject({ status: 'completed', result: { amount: 2 } });

  const mission = await runAgent(parent, {}, { tools: { release: () => 'released' } });
  await expect(mission.cancel({ as: 'manager' })).rejects.toThrow('There is no mission');
  expect(await mission.cancel({ reason: 'Not needed.' })).toMatchObject({ status: 'cancelled', waits: [] });
  expect(made(mission)).toEqual(['reserve 1', 'reserve 2', 'release 2', 'release 1']);
});

test('a callback completes an async call', async () => {
  const render = tool('render');
  const mission = await runAgent(agent((ctx) => ctx.invokeAsync(render, { amount: 1 }), { tools: [render] }));
  expect(mission.status).toBe('waiting');
  expect((await mission.callBack({ result: 'film.mp4' })).result).toBe('film.mp4');
});

test('the script answers a model SDK too, whatever address that has', async () => {
  const body = JSON.stringify({ model: 'any', messages: [{ role: 'user', content: 'Hello' }] });
  const framework = agent(async (ctx) => {
    const reply = await ctx.fetch('http://127.0.0.1:1/openai/v1/chat/completions', { method: 'POST', body });
    return (await reply.json()).choices[0].message.content;
  });
  expect((await runAgent(framework, {}, { model: ['Hi'] })).result).toBe('Hi');
  await expect(runAgent(framework)).rejects.toThrow('ctx.fetch would call 127.0.0.1:1');
});

test('a remote A2A agent is replaced like any tool, however it is called', async () => {
  const call = { message: 'Hello' };
  const run = (ctx) => Promise.all([ctx.invoke('billing', call), ctx.invokeAsync('billing', call)]);
  const mission = await runAgent(
    agent(run, { tools: ['billing'] }),
    {},
    {
      config: { a2a: { billing: { url: 'http://127.0.0.1:1' } } },
      tools: { billing: ({ message }) => message },
    },
  );
  expect(mission.result).toEqual(['Hello', 'Hello']);
});
