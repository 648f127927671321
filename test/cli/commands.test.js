import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { program } from '../../cli/program.ts';
import { sharedStack } from '../api/support.js';
import { createDatabase } from '../support/database.js';
import { runCli } from '../support/process.js';
import { startProxy } from '../support/proxy.js';

const stack = sharedStack();
const failure = (code, message) => ({ code, stdout: '', stderr: expect.stringMatching(message) });

async function json(...args) {
  const { code, stdout } = await stack.cli(...args, '--json');
  return { code, ...JSON.parse(stdout) };
}

function write(name, content) {
  writeFileSync(join(stack.folder, name), content);
  return name;
}

/** The help of every command that has no commands under it. */
function helpPages(command, path = []) {
  if (command.commands.length === 0) return [[path.join(' '), command.helpInformation()]];
  return command.commands.flatMap((below) => helpPages(below, [...path, below.name()]));
}

test.concurrent('every command has --help and --json, and is in docs/reference/cli.md', async () => {
  const pages = helpPages(program);
  expect(await runCli(['docs', 'add', '--help'])).toMatchObject({ code: 0, stdout: new Map(pages).get('docs add') });
  const manual = readFileSync(new URL('../../docs/reference/cli.md', import.meta.url), 'utf8');
  expect(pages.map(([name]) => name)).toEqual(expect.arrayContaining(['dev', 'worker', 'docs add', 'keys create']));
  for (const [name, help] of pages) {
    expect(help).toContain(`Usage: godwit ${name} `);
    expect(help).toContain('--json');
    expect(manual).toMatch(new RegExp(`^\\| (\`[^|]+, )?\`${name}\\b`, 'm'));
  }
});

describe.concurrent('run', () => {
  test('prints the steps on standard error, and only the result on standard output', async () => {
    expect(await stack.cli('run', 'echo', 'two', 'words\x1b[2J')).toEqual({
      code: 0,
      stdout: 'two words\uFFFD[2J\n',
      stderr: expect.stringMatching(/started +echo.*completed/s),
    });
  });

  test('takes JSON as an argument or from a file, and refuses a file that it would garble', async () => {
    const text = '{"text":"café"}';
    const from = (encoding, mark = '') => `@${write(`${encoding}.json`, Buffer.from(mark + text, encoding))}`;
    for (const input of [[text], ['--input', from('utf8', '\uFEFF')], ['--input', from('utf16le', '\uFEFF')]]) {
      expect(await json('run', 'echo', ...input)).toMatchObject({ code: 0, result: 'café' });
    }
    expect(await stack.cli('run', 'echo', '--input', from('latin1'))).toEqual(failure(2, /utf-8/));
  });

  test('passes its options on, and a repeat with its key is the same mission', async () => {
    const args = ['run', 'echo', 'hi', '--thread', 'cli', '--label', 'a:b:c', '--idempotency-key', 'once'];
    args.push('--constraints', '{"allowedTools":[]}');
    const id = (await stack.cli(...args, '--detach')).stdout.trim();
    expect(await json(...args)).toMatchObject({ id, threadId: 'cli', labels: { a: 'b:c' }, status: 'completed' });
    expect(await json('missions', '--thread', 'cli', '--label', 'a:b:c')).toMatchObject({ items: [{ id }] });
    const { items } = await json('missions', 'ledger', id);
    expect([items, items[0].constraints]).toEqual([await stack.ledger({ id }), { allowedTools: [] }]);
    expect((await stack.cli('missions', 'get', id)).stdout).toMatch(/for admin: completed.*hi\n$/s);
  });

  test('exits with 1 for a mission that fails', async () => {
    expect(await stack.cli('run', 'failing')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('It went wrong.'),
    });
  });

  test('exits with 3 for a blocked mission, which an answer lets finish', async () => {
    const { code, id, waits } = await json('run', 'broke');
    expect(code).toBe(3);
    const following = json('missions', 'follow', id);
    expect((await stack.cli('waits', '--mission', id)).stdout).toMatch(`${waits[0].id}  open    budget_spent`);
    const answer = ['waits', 'answer', waits[0].id, '{"action":"raiseBudget","budget":{"toolCalls":1}}'];
    expect(await json(...answer)).toMatchObject({ code: 0, status: 'answered' });
    expect(await following).toMatchObject({ code: 0, result: 'pong' });
    expect(await stack.cli(...answer)).toEqual(failure(1, /already answered/));
  });
});

test.concurrent('a new key can be piped, works, and is refused once revoked', async () => {
  const key = (await stack.cli('keys', 'create', 'ada', '--tenant', 'acme')).stdout;
  const missions = () => runCli(['missions'], { GODWIT_URL: stack.url, GODWIT_KEY: key }, stack.folder);
  expect(await missions()).toMatchObject({ code: 0, stdout: 'None.\n' });
  const { items } = await json('keys', 'list', '--tenant', 'acme');
  expect(items).toMatchObject([{ subject: 'ada', roles: ['member'] }]);
  expect(await json('keys', 'revoke', items[0].id, '--tenant', 'acme')).toMatchObject({ code: 0 });
  expect(await missions()).toEqual(failure(1, /revoked.*GODWIT_KEY/s));
});

test.concurrent('migrate says what it applied', async ({ onTestFinished }) => {
  const { url, drop } = await createDatabase();
  onTestFinished(drop);
  const migrate = (...args) => runCli(['migrate', ...args], { DATABASE_URL: url }, stack.folder);
  expect(JSON.parse((await migrate('--json')).stdout).applied).toContain('001-missions');
  expect(await migrate()).toMatchObject({ code: 0, stdout: 'The database is up to date.\n' });
});

describe.concurrent('a mistake is named, with nothing on standard output', () => {
  test.each([
    [['rnu'], 2, /unknown command 'rnu'.*run/s],
    [['missions', 'show'], 2, /unknown command 'show'.*get/],
    [['run', 'echo', '{"text":'], 2, /input is not valid JSON/],
    [['run', 'echo', 'a', '--input', '{}'], 2, /not both/],
    [['run', 'ecko', 'a'], 1, /No worker has published agent ecko/],
    [['run', 'echo', '--json'], 1, /input\.text: is required/],
    [['missions', 'follow', 'nope'], 1, /There is no mission nope/],
  ])('in the arguments: %j', async (args, code, message) => {
    expect(await stack.cli(...args)).toEqual(failure(code, message));
  });

  test.each([
    ['missions', () => ({}), /No Godwit is known here/],
    ['missions', () => ({ GODWIT_URL: 'godwit:4700' }), /GODWIT_URL must be/],
    ['api', () => ({}), /DATABASE_URL is not set/],
    ['api', () => ({ ...stack.env, PORT: new URL(stack.url).port }), /is in use .* Set PORT/],
    ['dev', () => ({ GODWIT_CONFIG: write('bad.yaml', 'engine: { patience: soon }') }), /bad\.yaml.*engine\.patience/s],
  ])('in the environment of %s (%#)', async (command, env, message) => {
    expect(await runCli([command], env(), stack.folder)).toEqual(failure(1, message));
  });

  test('when a server is out of reach', async ({ onTestFinished }) => {
    const line = await startProxy('127.0.0.1', new URL(stack.url).port);
    onTestFinished(line.close);
    line.cut();
    const address = `127.0.0.1:${line.port}`;
    const env = { GODWIT_URL: `http://${address}`, GODWIT_KEY: 'k', DATABASE_URL: `postgres://u:secret@${address}/d` };
    expect(await runCli(['missions'], env, stack.folder)).toEqual(
      failure(1, `No reply from Godwit at http://${address}`),
    );
    const migrated = await runCli(['migrate'], { ...env, GODWIT_START_TIMEOUT: '0s' }, stack.folder);
    expect(migrated).toEqual(failure(1, /DATABASE_URL is out of reach/));
    expect(migrated.stderr).not.toContain('secret');
  });

  test('when a server closes the connection at once', async ({ onTestFinished }) => {
    const line = await startProxy('127.0.0.1', new URL(stack.url).port, (client) => client.destroy());
    onTestFinished(line.close);
    const url = `http://127.0.0.1:${line.port}`;
    expect(await runCli(['missions'], { GODWIT_URL: url, GODWIT_KEY: 'k' }, stack.folder)).toEqual(
      failure(1, `No reply from Godwit at ${url}`),
    );
  });

  test("when the data folder's key would go to another server, or its state is damaged", async () => {
    mkdirSync(join(stack.folder, 'data'));
    write('data/dev.json', JSON.stringify({ url: stack.url, key: stack.key }));
    const missions = (env) => runCli(['missions'], { GODWIT_DATA_DIR: 'data', ...env }, stack.folder);
    expect(await missions()).toMatchObject({ code: 0 });
    expect(await missions({ GODWIT_URL: `${stack.url}/other` })).toEqual(failure(1, /Set GODWIT_KEY/));
    write('data/dev.json', '{');
    expect(await missions()).toEqual(failure(1, /dev\.json cannot be read/));
  });
});
