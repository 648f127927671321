import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { createServer, request as forward } from 'node:http';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { agents } from '../fixtures/conformance-agents.ts';
import { asker, payer } from '../fixtures/protocol-agents.ts';
import { approvalOf } from '../protocols/support.js';
import { exec, findNode, needs } from '../support/programs.js';
import { worldFor } from '../support/world.js';
import { approve, sharedCompany } from '../waits/support.js';

const SUITE = '0.2.0-alpha.12';
const PYTHON_SDK = '1.3.0';
const cached = (name) => join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'godwit', name);

/** The suite sends no key, so this adds one. */
const proxy = createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${company.ana.key}` };
  const sent = forward(company.stack.url + request.url, { method: request.method, headers }, (reply) => {
    response.writeHead(reply.statusCode, reply.headers).flushHeaders();
    reply.pipe(response);
  });
  response.on('close', () => sent.destroy());
  request.pipe(sent.on('error', () => response.destroy()));
});
let origin;
const company = sharedCompany(async () => {
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${proxy.address().port}`;
  return { agents: [...agents, asker, payer], config: { protocols: { origins: [origin] } } };
});
afterAll(() => proxy.close().closeAllConnections());

/** The manual's table of what does not apply: patterns for the names of scenarios and of single checks. */
async function readExemptions() {
  const page = await readFile(new URL('../../docs/agents/protocols.md', import.meta.url), 'utf8');
  const cells = page.slice(page.indexOf('## What is tested')).match(/^\|[^|]*/gm);
  return [...cells.join().matchAll(/`([^`]+)`/g)].map(
    ([, name]) => new RegExp(`^${name.replace('$', '\\$').replace('*', '.*')}$`),
  );
}

test('the MCP conformance suite passes, but for what the manual lists as not applying', async (context) => {
  const { program, name } = findNode(24);
  context.skip(/v20\./.test(name), 'the suite needs Node.js 22 or later');
  const folder = cached(`mcp-conformance-${SUITE}`);
  const main = join(folder, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund'];
  if (!existsSync(main))
    await exec('npm', ['install', '--prefix', folder, ...flags, `@modelcontextprotocol/conformance@${SUITE}`]);

  const checks = [];
  for (const revision of ['2025-11-25', '2026-07-28']) {
    const output = join(company.stack.folder, revision);
    const options = [
      '--url',
      `${origin}/mcp`,
      '--requirements',
      revision,
      '--timeout',
      '120000',
      '--output-dir',
      output,
    ];
    // It exits with 1 for the scenarios that do not apply.
    await exec(program, [main, 'server', ...options], { maxBuffer: 1e8 }).catch(() => {});
    for (const run of await readdir(output)) {
      const scenario = run.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, '');
      const found = JSON.parse(await readFile(join(output, run, 'checks.json'), 'utf8'));
      checks.push(...found.map(({ id, status, errorMessage }) => ({ revision, scenario, id, status, errorMessage })));
    }
  }

  const exemptions = await readExemptions();
  const covers = (pattern, { scenario, id }) => pattern.test(scenario) || pattern.test(id);
  const unmet = checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING');
  const passed = checks.filter(({ status }) => status === 'SUCCESS');
  expect(unmet.filter((check) => !exemptions.some((pattern) => covers(pattern, check)))).toEqual([]);
  expect(exemptions.filter((pattern) => !unmet.some((check) => covers(pattern, check)))).toEqual([]);
  expect(passed.length).toBeGreaterThan(200);
});

test("A2A's Python client asks, answers, cancels, lists, and streams through another's approval", async (context) => {
  needs(context, 'python3');
  const folder = cached(`a2a-sdk-${PYTHON_SDK}`);
  const python = join(folder, 'bin/python');
  if (!existsSync(python)) await exec('python3', ['-m', 'venv', folder]);
  await exec(python, ['-m', 'pip', 'install', '--quiet', `a2a-sdk==${PYTHON_SDK}`]);

  const world = await worldFor(context);
  const script = fileURLToPath(new URL('a2a_client.py', import.meta.url));
  const child = spawn(python, [script, company.stack.url, company.ana.key, world.url], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  context.onTestFinished(() => child.kill());
  const seen = [];
  for await (const line of createInterface(child.stdout)) {
    seen.push(JSON.parse(line));
    if (line.includes('AUTH_REQUIRED')) await approve(company.fay, await approvalOf(company.fay, 'python'));
  }
  expect(seen).toEqual([
    ['asked', 'TASK_STATE_INPUT_REQUIRED'],
    ['answered', 'TASK_STATE_COMPLETED', 'You chose blue.'],
    ['cancelled', 'TASK_STATE_CANCELED'],
    ['listed', 2],
    ['streamed', 'TASK_STATE_AUTH_REQUIRED'],
    ['streamed', 'TASK_STATE_COMPLETED', 'Paid python.'],
  ]);
  expect(world.calls).toHaveLength(1);
});
