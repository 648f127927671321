import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { FAULTS } from '../../bench/chaos/faults.js';
import { inPackage } from '../../services/package.ts';
import { lacksPython } from '../hosts/support.js';
import { hasPostgres, tempFolder } from '../local/stack.js';
import { cleanEnv } from '../support/process.js';

const cannotRun = !hasPostgres || lacksPython();

/** Each breaks one promise: a file of the build, some text in it, and what takes its place. */
const SABOTAGE = [
  ['services/store/queues/idempotency-keys.js', 'if (key === undefined)', 'if (true)'],
  ['domain/budget/budget.js', '(budget[meter] ?? Infinity) - usage[meter]', 'Infinity'],
  // The tool gets what the agent asked for, and not the approver's edit.
  [
    'activities/calls/tool-call.js',
    'run(mission, code, approved.input, context)',
    'run(mission, code, input, context)',
  ],
  ['activities/calls/tool-call.js', "if (effect === 'unsafe')", 'if (false)'],
  [
    'activities/calls/tool-call.js',
    'idempotencyKey: idempotencyKeyOf(missionId, ref.step)',
    '$& + attempt.history.attempt',
  ],
  [
    'activities/calls/tool-call.js',
    'record(response.outcome, { usage })',
    "$&.then(() => spec.effect === 'read' && run(mission, code, approved.input, context))",
  ],
];

function brokenBuild() {
  const root = tempFolder();
  for (const name of ['dist', 'package.json']) cpSync(inPackage(name), join(root, name), { recursive: true });
  symlinkSync(inPackage('node_modules'), join(root, 'node_modules'));
  for (const [file, sound, broken] of SABOTAGE) {
    const code = readFileSync(join(root, 'dist', file), 'utf8');
    expect(code.split(sound), `${file} must have this once, to be broken there: ${sound}`).toHaveLength(2);
    writeFileSync(join(root, 'dist', file), code.replace(sound, broken));
  }
  return join(root, 'dist');
}

/** `kept` is what it left in the folder for temporary files. */
async function chaos(flags) {
  const TMPDIR = tempFolder();
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  // With VITEST, its servers start as cheaply as those of other tests.
  const env = cleanEnv({ TMPDIR, VITEST: 'true' });
  const child = spawn(process.execPath, [inPackage('bench/chaos/main.js'), ...args], { env });
  onTestFinished(() => child.kill());
  const [report, said, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  const kept = readdirSync(TMPDIR).filter((name) => name.startsWith('godwit-chaos-'));
  return { code, report, said, kept: kept.map((name) => join(TMPDIR, name)) };
}

test.skipIf(cannotRun)('every promise holds under one fault of each kind', async () => {
  const kinds = Object.keys(FAULTS);
  const { code, report, said, kept } = await chaos({
    missions: 30,
    faults: kinds.length,
    workers: 2,
    outage: 17,
    upgrade: 0,
  });
  expect({ code, kept }, report + said).toEqual({ code: 0, kept: [] });
  for (const kind of kinds) expect(report).toContain(` 1  ${kind}\n`);
  const harm = ['tool calls repeated', 'model calls repeated', 'API requests repeated', 'unknown outcomes'];
  const started = ['started by a schedule', 'started by a trigger', 'of a hosted'].map((how) => `missions ${how}`);
  const work = ['of them queued', 'files uploaded', 'of these decisions, in Slack', 'raises of the cap'];
  for (const row of [...harm, ...started, ...work]) expect(report).toMatch(new RegExp(`[1-9]\\d*  ${row}`));
});

test.skipIf(cannotRun)('a broken build fails, with each broken promise named and the evidence kept', async () => {
  const flags = { build: brokenBuild(), missions: 12, faults: 8, only: 'reply dropped', workers: 1, upgrade: 0 };
  const { code, report, said, kept } = await chaos(flags);
  expect(code, report + said).toBe(1);
  expect(said).toContain(`kept in ${kept[0]}`);
  const { violations } = JSON.parse(readFileSync(join(kept[0], 'evidence.json'), 'utf8'));
  const expected = {
    'no mission lost or stuck': /was started 2 times/,
    'no recorded step run again': /^look .* after it was recorded/,
    'no effect under two keys': /came under ([\w-]+):\S+ and \1:/,
    'no unsafe tool called twice': /was called \d times/,
    'no unapproved effect': /"m11\.1".* nobody had approved/,
    'no budget overrun': /when its limit was/,
  };
  for (const [rule, words] of Object.entries(expected)) {
    expect(report).toContain(`BROKEN  ${rule}`);
    expect(violations[rule]).toContainEqual(expect.stringMatching(words));
  }
});

test('a wrong flag is refused before anything starts', async () => {
  const { code, said, kept } = await chaos({ missions: 'many' });
  expect({ code, kept }).toEqual({ code: 2, kept: [] });
  expect(said).toContain("'--missions <count>' argument 'many' is invalid. It must be a whole number from 1");
});
