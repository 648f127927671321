// Compiles to dist/, with the workflow bundle and the portal. Processes may be running from dist/, so each file is
// built in a draft folder and renamed into place. Type errors fail the build, but only after everything is written.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { buildPortal } from './portal.js';
import { BUILD_STAMP, ROOT, sourceFingerprint } from './sources.js';

const DIST = join(ROOT, 'dist');
const BUNDLE = 'workflows/bundle.js';
const COMMAND = 'cli/main.js';
const ABANDONED_AFTER_MS = 600_000;

function compile(draft) {
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const { status } = spawnSync(process.execPath, [tsc, '--outDir', draft], { cwd: ROOT, stdio: 'inherit' });
  if (filesIn(draft).length === 0) throw new Error('The compiler wrote nothing.');
  // The PDF reader needs only these 1 MB of pdfjs-dist, which is 40 MB. They come with their licence.
  fs.cpSync(join(ROOT, 'node_modules/pdfjs-dist/cmaps'), join(draft, 'cmaps'), { recursive: true });
  const files = filesIn(draft);
  if (files.includes(COMMAND)) fs.chmodSync(join(draft, COMMAND), 0o755);
  for (const file of files) publish(draft, file);
  const current = new Set([...files, BUNDLE]);
  const stale = filesIn(DIST).filter((file) => !current.has(file) && !file.startsWith('portal/'));
  for (const file of stale) fs.rmSync(join(DIST, file), { force: true });
  return status === 0;
}

async function bundle(draft) {
  const report = [];
  const logger = new DefaultLogger('WARN', ({ message }) => report.push(message));
  try {
    const workflowsPath = join(DIST, 'workflows/index.js');
    // The workflow's modules hold no state, so preload one copy for all workflows instead of one for each.
    const { code } = await bundleWorkflowCode({ workflowsPath, preloadModules: [workflowsPath], logger });
    fs.writeFileSync(join(draft, BUNDLE), withEmptySourceMap(code));
  } catch (error) {
    throw new Error([...report, `The workflow could not be bundled: ${error.message}`].join('\n'));
  }
  publish(draft, BUNDLE);
}

/** The SDK requires a source map and parses it at each worker start. Nearly all of it maps the SDK's own code. */
function withEmptySourceMap(code) {
  const map = JSON.stringify({ version: 3, file: 'bundle.js', sources: [], names: [], mappings: '' });
  const comment = '//# sourceMappingURL=data:application/json;base64,';
  return code.slice(0, code.lastIndexOf('//# sourceMappingURL=data:')) + comment + btoa(map);
}

function publish(draft, file) {
  fs.mkdirSync(dirname(join(DIST, file)), { recursive: true });
  fs.renameSync(join(draft, file), join(DIST, file));
}

/** Leaves out the stamp and drafts, whose names start with a dot. */
function filesIn(root, folder = '') {
  return fs
    .readdirSync(join(root, folder), { withFileTypes: true })
    .filter((entry) => !entry.name.startsWith('.'))
    .flatMap((entry) => (entry.isDirectory() ? filesIn(root, join(folder, entry.name)) : join(folder, entry.name)));
}

function createDraft() {
  fs.mkdirSync(DIST, { recursive: true });
  for (const name of fs.readdirSync(DIST).filter((each) => each.startsWith('.draft-'))) {
    const ageMs = Date.now() - fs.statSync(join(DIST, name), { throwIfNoEntry: false })?.mtimeMs;
    if (ageMs > ABANDONED_AFTER_MS) fs.rmSync(join(DIST, name), { recursive: true, force: true });
  }
  return fs.mkdtempSync(join(DIST, '.draft-'));
}

const fingerprint = sourceFingerprint();
const draft = createDraft();
try {
  fs.rmSync(BUILD_STAMP, { force: true });
  const typesAgree = compile(draft);
  await bundle(draft);
  await buildPortal(join(draft, 'portal'));
  if (typesAgree) fs.writeFileSync(BUILD_STAMP, fingerprint);
  else process.exitCode = 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  fs.rmSync(draft, { recursive: true, force: true });
}
