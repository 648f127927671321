import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { hostedDefinitions } from '../../agents/hosted/definitions.ts';
import { contrast } from '../../domain/base/contrast.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { hostOf } from '../../runtime/hosts.ts';
import { createLog } from '../../services/log.ts';
import { forward } from '../../services/models/forward.ts';
import { PACKAGE } from '../../services/package.ts';
import { fixture } from '../support/stack.js';
import { EXAMPLES, FRAMEWORKS, KIT } from './support.js';

function start(settings, printed = []) {
  const { hosts } = parseConfig({ hosts: { raw: settings } }, {});
  const host = hostOf('raw', hosts.raw, { env: {}, log: createLog('silent'), print: (line) => printed.push(line) });
  onTestFinished(() => host.stop());
  return host.connect();
}
const raw = (behaviour) => ({
  command: process.execPath,
  args: [fixture('raw-host.js'), behaviour],
  env: { API_KEY: 'a-long-secret' },
});

test.for([
  ['crash', /^hosts\.raw: it exited with 3\.\nTraceback: the key is \[redacted\]$/],
  ['newer', /protocol: must be 1/],
  ['flood', /a message of over 64 MB/],
  ['nonsense', /broke the protocol\. run\.ask: params\.ask/],
])('a host that fails as "%s" is refused with the cause', async ([behaviour, cause]) => {
  await expect(start(raw(behaviour))).rejects.toThrow(cause);
});

test('a missing command is named, and what a host prints among its messages is passed on', async () => {
  await expect(start({ command: 'no-such-python' })).rejects.toThrow('no-such-python could not be started');
  const printed = [];
  expect(await start(raw('banner'), printed)).toMatchObject({ agents: [] });
  expect(printed).toEqual(['[raw] Starting {', '[raw] {"level":30}']);
});

test('a host needs a command, or a url with a secret, and an empty url counts as none', () => {
  const parse = (host) => parseConfig({ hosts: { a: host } }, {}).hosts.a;
  expect(parse({ command: 'python', url: `$\{URL:-}`, secret: '' }).url).toBeUndefined();
  expect(() => parse({})).toThrow('hosts.a: needs a command or a url');
  expect(() => parse({ url: 'http://127.0.0.1:4800' })).toThrow('hosts.a.secret: is needed with a url');
});

test('a wrong option of a hosted definition is named', () => {
  const define = (tool) =>
    hostedDefinitions({ name: 'a' }, { agents: [], tools: [{ name: 't', description: '', input: {}, ...tool }] });
  expect(() => define({ effect: 'safe' })).toThrow('hosts.a: the tool t: effect');
  expect(() => define({ approval: {} })).toThrow('approval.from: is required');
});

test("a request for a configured model gets its address, query and key, and loses the host's other headers", () => {
  const settings = { api: 'openai', model: 'm', baseUrl: 'http://127.0.0.1:9/deploy/?version=2', apiKey: 'real' };
  const headers = Object.entries({ authorization: 'Bearer own', 'openai-project': 'other', 'openai-beta': 'on' });
  const url = 'godwit-model://default/v1/chat/completions?version=1&beta=true';
  expect(forward(settings, { method: 'POST', url, headers, body: '{"model":"m"}' })).toMatchObject({
    url: 'http://127.0.0.1:9/deploy/chat/completions?version=2&beta=true',
    headers: Object.entries({ authorization: 'Bearer real', 'openai-beta': 'on' }),
  });
});

test('a difference late in a long prompt is shown with what leads up to it', () => {
  const prompt = (day) => ({ messages: [{ text: `${'Be brief. '.repeat(100)}Today is ${day}.` }] });
  expect(contrast(prompt('Monday'), prompt('Friday'), 'input')).toMatch(
    /^input\.messages\.0\.text was ….{40,60}Today is Monday\.", and on replay ….{40,60}Today is Friday\."$/,
  );
});

test.for(FRAMEWORKS)('the example for %s differs from its plain version by at most ten lines', (framework) => {
  const files = ['plain', 'hosted'].map((kind) => join(EXAMPLES, `${framework}_${kind}.py`));
  const { stdout } = spawnSync('git', ['diff', '--no-index', '--unified=0', ...files], { encoding: 'utf8' });
  // A line that is replaced counts once, and a blank one not at all.
  const count = (hunk, sign) => hunk.split('\n').filter((line) => line.startsWith(sign) && line.length > 1).length;
  const hunks = stdout.split(/^@@.*$/m).slice(1);
  const changed = hunks.reduce((sum, hunk) => sum + Math.max(count(hunk, '+'), count(hunk, '-')), 0);
  expect(changed).toBeGreaterThan(0);
  expect(changed).toBeLessThanOrEqual(10);
});

test("the Python package has this release's version", () => {
  expect(readFileSync(join(KIT, 'pyproject.toml'), 'utf8')).toContain(`\nversion = "${PACKAGE.version}"\n`);
});
