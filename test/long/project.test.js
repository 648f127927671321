import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient } from 'godwit/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runCli, spawnServer } from '../support/process.js';
import { startStack } from '../support/stack.js';

let parent;
let folder;
const read = (name) => fs.readFileSync(join(folder, name), 'utf8');
const write = (name, text) => fs.writeFileSync(join(folder, name), text);

beforeAll(async () => {
  parent = fs.mkdtempSync(join(tmpdir(), 'godwit-project-'));
  folder = join(parent, 'My agents é');
  const outcome = await runCli(['init', 'My agents é', '--godwit', '^0.1.0'], {}, parent);
  expect(outcome).toMatchObject({ code: 0, stdout: expect.stringContaining("cd './My agents é'\n  npm install\n") });
});
afterAll(() => fs.rmSync(parent, { recursive: true, force: true }));

test('init overwrites nothing', async () => {
  const again = await runCli(['init'], {}, folder);
  expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining('already has godwit.yaml, agents.ts') });

  const existing = fs.mkdtempSync(join(parent, 'existing-'));
  for (const name of ['package.json', 'README.md']) fs.writeFileSync(join(existing, name), '{}');
  const { stdout } = await runCli(['init', '--godwit', '^0.1.0'], {}, existing);
  expect(stdout).toMatch(/Left as they were: package\.json, README\.md\..*npm install 'godwit@\^0\.1\.0'/s);
  expect(fs.readFileSync(join(existing, 'README.md'), 'utf8')).toBe('{}');
  expect(fs.readdirSync(existing)).toEqual(expect.not.arrayContaining(['vendor']));
});

test('its eval script passes its three cases, with nothing else running', async () => {
  const [, ...args] = JSON.parse(read('package.json')).scripts.eval.split(' ');
  const { code, stdout, stderr } = await runCli(args, {}, folder);
  expect([code, stdout], stderr).toEqual([0, expect.stringMatching(/runs passed +- +3\/3/)]);
});

describe('dev, with no model key,', () => {
  let stack;
  let dev;
  let client;

  const probe = (version) => `import { existsSync, writeFileSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { defineAgent, defineTool, z } from 'godwit';
    import data from './lib/data.json';
    import { plain } from './lib/plain.js';
    import { typed } from './lib/typed.ts';
    const slow = defineTool({ name: 'slow', description: 'd', input: z.object({}), async run() {
      writeFileSync('called', '');
      while (!existsSync('released')) await sleep(10);
      return typed;
    } });
    export const probe = defineAgent({ name: 'probe', version: '${version}', input: z.string(), tools: [slow],
      async run(ctx, input) {
        if (input === 'call') return ctx.invoke(slow, {});
        if (input === 'wait') await ctx.await({ kind: 'event', label: 'go' });
        return ['${version}', typed, plain, data.value].join();
      } });`;

  const submit = (input, agent = 'probe') => client.missions.submit({ agent, input });
  const settled = ({ id }) => client.missions.get(id, { wait: 60 });
  const result = async () => (await settled(await submit('now'))).result;
  const eventually = (look) => expect.poll(look, { timeout: 30_000 });

  /** As editors do, by renaming a new file over the old one. Returns once dev has said what is expected. */
  async function save(name, text, expected = /Reloaded: .*probe@/) {
    const from = dev.stderr().length;
    write(`${name}~`, text);
    fs.renameSync(join(folder, `${name}~`), join(folder, name));
    await eventually(() => dev.stderr().slice(from)).toMatch(expected);
  }

  beforeAll(async () => {
    fs.mkdirSync(join(folder, 'lib'));
    write('godwit.yaml', read('godwit.yaml').replace('./agents.ts', './agents.ts, ./probe.ts'));
    write('probe.ts', probe(1));
    write('lib/typed.ts', "export const typed: string = 'a';");
    write('lib/plain.js', "export { plain } from './deep.js';");
    write('lib/deep.js', "export const plain = 'a';");
    write('lib/data.json', '{ "value": "a" }');
    stack = await startStack({ worker: false });
    dev = await spawnServer('dev', { ...stack.env, GODWIT_CONFIG: '' }, folder);
    client = createClient(dev);
  });
  afterAll(async () => {
    await dev?.kill();
    await stack?.stop();
  });

  test("runs the project's agent through its approval", async () => {
    const mission = await settled(await submit({ order: 'A-1', amount: 500 }, 'refunder'));
    await (await stack.as('sam', ['finance'])).waits.decide(mission.waits[0].id, { decision: 'approve' });
    expect((await settled(mission)).result).toEqual({ refunded: true, message: expect.stringContaining('was paid') });
  });

  test('reloads TypeScript, JavaScript and JSON that a module imports, and lets a call in flight finish', async () => {
    const calling = await submit('call');
    await eventually(() => fs.existsSync(join(folder, 'called'))).toBe(true);
    await save('lib/typed.ts', "export const typed: string = 'b';");
    expect(await result()).toBe('1,b,a,a');
    await save('lib/deep.js', "export const plain = 'b';");
    await save('lib/data.json', '{ "value": "b" }');
    expect(await result()).toBe('1,b,b,b');
    await save('lib/deep.js', "export const plain = 'c';");
    expect(await result()).toBe('1,b,c,b');

    write('released', '');
    expect(await settled(calling)).toMatchObject({ result: 'a', usage: { toolCalls: 1 } });
  });

  test('keeps the earlier code while the new cannot be loaded', async () => {
    await save('lib/typed.ts', 'export const typed = ;', /Not reloaded.*typed\.ts:1/s);
    await save('lib/typed.ts', "export const typed = 'd'; throw new Error('Oops');", /Not reloaded.*Oops/s);
    expect(await result()).toBe('1,b,c,b');
    await save('lib/typed.ts', "export { typed } from './later.ts';", /Not reloaded.*later\.ts/s);
    await save('lib/later.ts', "export const typed = 'e';");
    await save('probe.ts', probe(1).replace('[slow]', "['nope']"), /Not reloaded.*names the tool nope/s);
    expect(await result()).toBe('1,e,c,b');
  });

  test('finishes an open mission on a version that is no longer exported', async () => {
    const waiting = await settled(await submit('wait'));
    await save('probe.ts', probe(2), /Reloaded: .*probe@2/);
    expect(await result()).toBe('2,e,c,b');
    await stack.fetch(`/v1/missions/${waiting.id}/events/go`, { body: {} });
    expect((await settled(waiting)).result).toBe('1,e,c,b');
  });
});
