import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ROOT, readJson } from '../../scripts/sources.js';
import { linksIn, MANUAL, read } from '../docs/support.js';
import { expectDevToWork, expectInitToWork, shellWith } from '../ship/installed.js';
import { deployChart, deployCompose, rollOut } from '../ship/rollout.js';
import { runCli } from '../support/process.js';
import { exec, findNode, INSTALL_TIMEOUT_MS, needs, removeInstall } from '../support/programs.js';

const { devDependencies, version } = readJson('package.json');
const ARCHIVE = `godwit-${version}.tgz`;

const [imageNode, oldestNode] = [findNode(24), findNode(20)];

// Installing is most of what this file costs, so its tests share one project, and run in order.
let parent;
let project;
const installed = (...path) => join(project, 'node_modules', ...path);

beforeAll(async () => {
  parent = fs.mkdtempSync(join(tmpdir(), 'godwit-package-'));
  project = join(parent, 'My agents é');
  const { run } = shellWith(imageNode);
  await run(ROOT, 'npm', 'pack', '--pack-destination', parent);
  await runCli(['init', project, '--godwit', `file:../${ARCHIVE}`]);
  await run(project, 'npm', 'install', '--omit=dev');
}, INSTALL_TIMEOUT_MS);
afterAll(() => removeInstall(parent), INSTALL_TIMEOUT_MS);

describe(`installed from npm pack, on ${imageNode.name},`, () => {
  const shell = shellWith(imageNode);
  const inProject = (...command) => shell.run(project, ...command);
  const shipped = () =>
    fs.readdirSync(installed('godwit'), { recursive: true }).filter((path) => !path.startsWith('node_modules'));

  test("it has no test but the starter's, and no development dependency", () => {
    const tests = shipped().filter((path) => /(^|\/)(test|bench|fixtures)(\/|$)|\.test\./.test(path));
    expect(tests).toEqual(['examples/starter/agents.test.ts']);
    const locked = readJson('package-lock.json').packages;
    const forDevelopment = Object.keys(devDependencies).filter((name) => locked[`node_modules/${name}`].dev);
    expect(forDevelopment.filter((name) => fs.existsSync(installed(name)))).toEqual([]);
  });

  test('it has every page and example that its manual links to', () => {
    const targets = ['README.md', ...MANUAL].flatMap((page) =>
      linksIn(read(page)).map(({ to }) => join(dirname(page), to.split('#')[0])),
    );
    const wanted = targets.filter((path) => /^examples\/|\.md$/.test(path) && fs.existsSync(join(ROOT, path)));
    expect(wanted).toContain('examples/guide/agents.ts');
    expect(wanted.filter((path) => !fs.existsSync(join(installed('godwit'), path)))).toEqual([]);
  });

  test('npx godwit dev runs a mission and serves the portal', () => expectDevToWork(shell, project));

  test.for([
    { source: 'the chart', program: 'helm', deploy: deployChart },
    { source: 'the Compose file', program: 'docker-compose', deploy: deployCompose },
  ])('the containers of $source take missions through a rolling restart', async ({ program, deploy }, context) => {
    needs(context, program);
    const stamp = join(parent, 'stamp');
    fs.writeFileSync(stamp, '');
    await rollOut(context, deploy, [installed('.bin'), dirname(imageNode.program)].join(delimiter));
    expect((await exec('find', [installed(), '-newer', stamp])).stdout).toBe('');
  });

  test("under Node's own test runner, a mission that is left waiting keeps no process alive", async () => {
    fs.writeFileSync(
      join(project, 'plain.mjs'),
      `import assert from 'node:assert/strict';
      import test from 'node:test';
      import { defineAgent, z } from 'godwit';
      import { runAgent } from 'godwit/testing';
      const run = (ctx) => setTimeout(() => {}, 3_600_000) && ctx.turn('Hello').then(() => ctx.sleep('1d'));
      test('it sleeps', async () => {
        const mission = await runAgent(defineAgent({ name: 'a', version: '1', input: z.any(), run }), {}, { model: ['Hi'] });
        assert.equal(mission.status, 'waiting');
      });`,
    );
    expect((await inProject('node', '--test', '--test-reporter=tap', 'plain.mjs')).stdout).toContain('# pass 1');
  });

  // Only now, since it adds the project's development dependencies.
  test("a new project's tests pass, and its types are checked", async () => {
    await inProject('npm', 'install');
    expect((await inProject('npm', 'test')).stdout).toContain('2 passed');
    const source = fs.readFileSync(join(project, 'agents.test.ts'), 'utf8');
    fs.writeFileSync(join(project, 'wrong.ts'), source.replace('amount: 500', "amount: '500'"));
    const { stdout } = await inProject('npm', 'run', 'check').catch((error) => error);
    expect(new Set(stdout.match(/^\S+(?=\(\d+,\d+\): error)/gm))).toEqual(new Set(['wrong.ts']));
  });
});

test(`on ${oldestNode.name}, the installed godwit init gives a new project a copy of the package, with which its tests pass`, () =>
  expectInitToWork(shellWith(oldestNode), project));
