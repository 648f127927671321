import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { startModelServer } from 'godwit/testing';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { hostCommand, lacksPython } from '../hosts/support.js';
import { calling } from '../support/model.js';
import { validatorOf } from '../support/openapi.js';
import { cleanEnv, MAIN, runCli } from '../support/process.js';
import { sharedData } from '../support/shared-data.js';
import { startStack } from '../support/stack.js';
import { gate, startWorld } from '../support/world.js';
import { flawsOf, startReceiver } from '../telemetry/receiver.js';
import * as definitions from './agents.ts';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const hosted = !lacksPython();
let [stack, model, world, langfuse, config, missions] = [];
/** May hold a reply back, or give another. */
let intercept = () => {};

/** A goal reads `URL VERB AMOUNT`. The model `new` pays ten times as much, unless that is 1. */
function reply({ model: name, instructions, messages }) {
  const [first, last] = [messages[0].text, messages.at(-1)];
  if (instructions?.includes('criterion'))
    return JSON.stringify({ reason: 'It is so.', passed: !first.includes('not_recorded') });
  if (first.startsWith('Read the note')) return /Note: \w+/.exec(first)[0];
  if (last.role === 'tool') return last.text;
  const [url, verb, given] = first.split(' ');
  const amount = Number(given) * (name === 'new' && given !== '1' ? 10 : 1);
  if (verb === 'say') return String(amount);
  return verb === 'delegate' ? calling('clerk', { goal: `${url} pay ${given}` }) : calling(verb, { url, amount });
}

beforeAll(async () => {
  [world, langfuse] = await Promise.all([startWorld(), startReceiver()]);
  model = await startModelServer(async (request) => (await intercept(request)) ?? reply(request));
  const priced = (name) => ({
    ...model.settings(),
    model: name,
    maxOutputTokens: 100,
    price: { input: 1, output: 10 },
  });
  config = {
    modules: [here('agents.ts')],
    models: { default: priced('old'), next: priced('new') },
    agents: {
      clerk: { instructions: 'Pay.', tools: ['pay', 'lookup'] },
      boss: { instructions: 'Delegate.', agents: ['clerk'] },
    },
    hosts: hosted ? { python: hostCommand(here('host.py')) } : {},
    policy: { redact: [{ name: 'colour', pattern: 'teal' }] },
    webhooks: [{ name: 'all', url: `${world.url}/webhook`, secret: 'a secret', types: ['wait.opened'] }],
  };
  stack = await startStack({ agents: Object.values(definitions).flat(), config, env: langfuse.env });
  const goal = (agent, text) => stack.submit(agent, { goal: `${world.url} ${text}` }).then(stack.ended);
  missions = {
    same: await goal('clerk', 'pay 1'),
    direct: await goal('clerk', 'pay 2'),
    child: await goal('boss', 'delegate 3'),
    ...(hosted && { host: await stack.ended(await stack.submit('hosted', { url: world.url, amount: 4 })) }),
  };
});
afterAll(async () => {
  await Promise.all([stack.stop(), model.close()]);
  world.close();
  langfuse.close();
});

const envOf = (more) => ({ GODWIT_URL: stack.url, GODWIT_KEY: stack.key, ...more });
async function evaluate(args, env) {
  const { code, stdout, stderr } = await runCli(['eval', ...args, '--json'], envOf(env), stack.folder);
  return { code, stderr, report: stdout ? JSON.parse(stdout) : undefined };
}
const write = (name, cases) =>
  writeFileSync(join(stack.folder, name), cases.map((each) => JSON.stringify(each)).join('\n'));
const byName = ({ results }, look) => Object.fromEntries(results.map((result) => [result.name, look(result)]));
const countRows = () =>
  stack.sql('select (select count(*) from missions) as missions, (select count(*) from waits) as waits');

let compared;
test("a model that pays other amounts, directly, through a child and through a host, is caught and never reaches the tool's server", async () => {
  for (const [name, { id }] of Object.entries(missions))
    await stack.client.cases.save({ missionId: id, set: 'pay', name });
  const [calls, rows] = [world.calls.length, await countRows()];
  const flags = [
    '--candidate',
    'model:next',
    '--live-reads',
    '--judge',
    'It paid.',
    '--scorer',
    here('scorers.ts'),
    '--junit',
    'out/junit.xml',
  ];
  const { code, stderr, report } = await evaluate(['--set', 'pay', ...flags], langfuse.env);
  compared = report;

  expect(code, stderr).toBe(1);
  expect([world.calls.length, await countRows()]).toEqual([calls, rows]);
  const left = (tool, amount) => ({
    step: 1,
    expected: expect.stringContaining(`"amount":${amount}}`),
    actual: `call ${tool} {"url":"${world.url}","amount":${amount * 10}}`,
  });
  expect(byName(report, ({ verdict, candidate }) => [verdict, candidate.shown.departure])).toEqual({
    same: ['same', undefined],
    direct: ['worse', left('pay', 2)],
    child: ['worse', left('pay', 3)],
    ...(hosted && { host: ['worse', left('wire', 4)] }),
  });
  const all = report.cases;
  expect(
    report.checks.map(({ name, baseline, candidate }) => [name, baseline.passed, candidate.passed]).slice(1),
  ).toEqual([
    ['record', all, 1],
    ['scorer brief', all, all],
    ['model judge (old)', all, 1],
  ]);
  expect(stderr).toMatch(/It spends at most \$5\./);
  expect(readFileSync(join(stack.folder, 'out/junit.xml'), 'utf8').match(/<failure/g).length).toBeGreaterThanOrEqual(
    all - 1,
  );
  expect(readdirSync(join(stack.folder, '.godwit/evaluations'))).toEqual([]);

  const { stdout } = await stack.cli('eval', 'get', report.id);
  expect(stdout).toMatch(/^Worse: \d\n.*baseline 1\/1, candidate 0\/1[\s\S]*Left its record at step 1/);
  expect(await (await stack.fetch('/metrics')).text()).toContain(
    `godwit_evaluation_cases_total{verdict="worse"} ${all - 1}`,
  );
});

const inExperiments = () => langfuse.spans.filter(({ attributes }) => attributes['langfuse.experiment.id']);

test('in Langfuse each side is an experiment, and each run one trace with its scores', () => {
  const traces = compared.results.flatMap(({ traces }) => traces.map((id) => id.replaceAll('-', '')));
  const spans = inExperiments();
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set(traces));
  expect(new Set(spans.map(({ attributes }) => attributes['langfuse.experiment.id'])).size).toBe(2);
  for (const traceId of traces) {
    const own = langfuse.of({ traceId });
    const root = own.find(({ parentSpanId }) => !parentSpanId);
    expect(flawsOf(own)).toEqual([]);
    for (const { attributes } of own)
      expect(attributes).toMatchObject({
        'langfuse.environment': 'evaluation',
        'langfuse.experiment.item.root_observation_id': root.spanId,
      });
  }
  const passed = [...langfuse.scores.values()].filter(({ name }) => name === 'passed');
  expect([passed.length, passed.filter(({ value }) => value === 0).length]).toEqual([
    traces.length,
    compared.verdicts.worse,
  ]);
});

test('what is sent to Langfuse is valid by its OpenAPI file, and none of it is deprecated', ({ skip }) => {
  const spec = sharedData('openapi-langfuse/openapi.yml');
  skip(!spec, 'openapi-langfuse is not in the shared data');
  const document = parse(readFileSync(spec, 'utf8'), { maxAliasCount: 1000 });
  const errorsOf = validatorOf(document);
  const sent = langfuse.requests.filter(
    ({ body, spans }) => body.environment === 'evaluation' || spans.some((span) => inExperiments().includes(span)),
  );
  expect(new Set(sent.map(({ path }) => path)).size).toBe(2);
  for (const { path, body } of sent) {
    const { requestBody, deprecated } = document.paths[path].post;
    const { schema } = requestBody.content['application/json'];
    expect([deprecated, errorsOf(schema, body), errorsOf(schema, {}).length > 0]).toEqual([undefined, [], true]);
  }
});

test("erasure takes a mission's saved case, its part of each report and its runs in Langfuse", async () => {
  const { cases, evaluations, missions: client } = stack.client;
  const { traces, place } = compared.results.find(({ name }) => name === 'child');
  await client.erase(missions.child.id);
  const names = async (page) => (await page).items.map(({ name }) => name);
  expect(await names(cases.list({ set: 'pay' }))).not.toContain('child');
  expect(await evaluations.store(compared)).toEqual({ erased: [place] });
  expect(await names(evaluations.results(compared.id))).toEqual(
    compared.results.map(({ name }) => name).filter((name) => name !== 'child'),
  );
  expect((await evaluations.get(compared.id)).stored).toBe(compared.cases - 1);
  await langfuse.until(() => traces.every((id) => langfuse.deleted.includes(id.replaceAll('-', ''))));
});

test('an exported mission with every kind of step gives its result again, with no Godwit and no call', async () => {
  const { client } = stack;
  await client.directory.import('id,name,manager\nana,Ana Example,bo\nbo,Bo Example,\n');
  const [ana, bo] = [await stack.as('ana'), await stack.as('bo')];
  const other = await ana.missions.submit({ agent: 'poller' });
  const note = await ana.files.put({ name: 'note.txt', type: 'text/plain', content: 'Note: fragile' });
  const mission = await ana.missions.submit({ agent: 'everything', input: { url: world.url, note, other: other.id } });
  const opened = (label) => stack.entry(mission, ({ terms }) => terms?.label === label);
  await ana.missions.send(mission.id, 'shipped', 'by rail');
  const gated = await opened('order');
  await expect(client.cases.of(mission.id)).rejects.toThrow('it has not ended');
  await bo.waits.decide(gated.waitId, { decision: 'approve', input: { ...gated.terms.call.input, amount: 45 } });
  await ana.waits.decide((await opened('colour')).waitId, { decision: 'answer', value: 'teal' });
  await opened('message');
  await ana.messages.send({ text: 'Leave it at the door.', threadId: mission.threadId });
  await opened('survey');
  const { callbackUrl } = world.calls.findLast(({ name }) => name === 'survey').body;
  await stack.fetch(new URL(callbackUrl).pathname, { body: { result: 5 } });
  const { result } = await stack.ended(mission);
  expect(result).toMatchObject({
    text: 'Note: fragile',
    ordered: { amount: 45 },
    answer: 'teal',
    event: 'by rail',
    surveyed: 5,
  });
  await vi.waitUntil(
    async () =>
      (await stack.sql("select from outbox union all select from deliveries where status = 'pending'")).length === 0,
    { timeout: 60_000 },
  );

  const exported = await stack.cli('cases', 'export', 'all.jsonl', '--agent', 'everything', '--with-files');
  expect(exported.stdout, exported.stderr).toContain('1 case');
  expect(readFileSync(join(stack.folder, 'all.jsonl'), 'utf8')).not.toContain('teal');
  const calls = world.calls.length;
  const flags = ['--baseline', 'version:2', '--same-result'];
  const { code, stderr, report } = await evaluate(['all.jsonl', ...flags], { GODWIT_URL: '' });
  const [{ baseline, candidate, verdict }] = report.results;
  expect([code, verdict, candidate.shown.departure, world.calls.length], stderr).toEqual([
    0,
    'better',
    undefined,
    calls,
  ]);
  expect(candidate.shown.ending.result).toMatchObject({
    answer: '[redacted]',
    said: 'Leave it at the door.',
    saidAt: result.saidAt,
    ordered: { amount: 45 },
  });
  expect(baseline.shown).toMatchObject({
    departure: { step: 4, actual: expect.stringContaining('"amount":60') },
    ending: { error: { code: 'expired' } },
  });
});

test('by hand: a read runs live on request, and neither ctx.fetch nor an endless sleep gets anywhere', async () => {
  const goal = `${world.url} lookup 1`;
  write('hand.jsonl', [
    { name: 'read', agent: 'clerk', input: { goal }, steps: [], expect: { contains: ['"amount":1'] } },
    { name: 'fetch', agent: 'sneak', input: world.url, steps: [] },
    { name: 'judged', agent: 'clerk', input: { goal: `${world.url} say 1` }, expect: { judge: 'It is 1.' } },
    { name: 'sleep', agent: 'poller' },
    { name: 'input', agent: 'clerk', input: { aim: goal } },
  ]);
  const calls = world.calls.length;
  intercept = ({ instructions }) => (instructions?.includes('criterion') ? 'Junk.' : undefined);
  const unjudged = await evaluate(['hand.jsonl', '--live-reads', '--no-store']);
  intercept = () => {};
  expect([unjudged.code, unjudged.stderr]).toEqual([
    2,
    expect.stringContaining('gave no verdict on the case "judged"'),
  ]);
  const { report, stderr } = await evaluate(['resume']);
  await expect(stack.client.evaluations.get(report.id), 'it keeps --no-store').rejects.toMatchObject({ status: 404 });
  expect(
    byName(report, ({ candidate }) => candidate.checks.find(({ detail }) => detail)?.detail),
    stderr,
  ).toEqual({
    read: undefined,
    judged: undefined,
    fetch: expect.stringContaining('Not in the record: call fetch'),
    sleep: expect.stringContaining('It is blocked: The agent waited 200 times'),
    input: expect.stringContaining('input.goal'),
  });
  expect(report.checks.find(({ name }) => name === 'model judge (old)').candidate.passed).toBe(1);
  expect(world.calls.slice(calls).map(({ name }) => name)).toEqual(['lookup']);
});

test('a limit, a refused key and a kill each stop it, and it goes on without paying again', async () => {
  const paying = (n) => ({
    name: `pays ${n}`,
    agent: 'clerk',
    input: { goal: `${world.url} pay ${n}` },
    steps: [{ tool: 'pay', result: n }],
  });
  write('many.jsonl', [11, 12, 13].map(paying));
  const [before, calls] = [model.requests.length, world.calls.length];
  const asked = () => model.requests.length - before;
  const limited = await evaluate(['many.jsonl', '--repeat', '2', '--max-calls', '5', '--out', 'many.json']);
  expect([limited.code, asked()]).toEqual([2, 5]);
  expect(limited.stderr).toMatch(/at most \$5 and 5 model calls[\s\S]*could pass the limit[\s\S]*godwit eval resume/);

  // The call after next is in flight at the kill, and so is every other that has begun.
  const [held, waiting] = [gate(), new Set()];
  intercept = (request) => (asked() > 6 ? (waiting.add(request) && held.open()) || request.closed : undefined);
  const child = spawn(process.execPath, [MAIN, 'eval', 'resume', '--max-calls', '50'], {
    env: cleanEnv(envOf()),
    cwd: stack.folder,
  });
  await held.opened;
  child.kill('SIGKILL');
  await once(child, 'exit');
  const lost = () => waiting.size;

  let refused = 0;
  // The later refusals come once the first has stopped the evaluation, so their missions have not yet blocked.
  intercept = () => sleep(refused++ === 0 ? 0 : 1000, { status: 401 });
  const locked = await evaluate(['resume']);
  expect([locked.code, locked.report]).toEqual([2, undefined]);

  intercept = () => {};
  const { code, report, stderr } = await evaluate(['resume']);
  expect([code, report.candidate.passed, world.calls.length], stderr).toEqual([0, 6, calls]);
  // The sixth reply may not have been recorded before the kill.
  expect(asked() - lost() - refused).toBeOneOf([12, 13]);
  expect(report.candidate.usage.modelCalls).toBe(2);
  expect(JSON.parse(readFileSync(join(stack.folder, 'many.json'), 'utf8')).id).toBe(report.id);
});
