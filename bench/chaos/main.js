// Usage: npm run chaos [-- --help]
import { setMaxListeners } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Teardown } from '../../dist/runtime/teardown.js';
import { readOptions } from './options.js';
import { report } from './report.js';
import { check } from './rules.js';
import { runChaos } from './run.js';

const options = readOptions();
const folder = await mkdtemp(join(tmpdir(), 'godwit-chaos-'));
const teardown = new Teardown();
const over = new AbortController();
setMaxListeners(0, over.signal);

const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(signal, () => resolve(128 + constants.signals[signal]));
});

async function judge() {
  const evidence = await runChaos(teardown, { ...options, folder, signal: over.signal, say: console.error });
  const violations = check(evidence);
  console.log(report(evidence, violations));
  await writeFile(join(folder, 'evidence.json'), JSON.stringify({ violations, ...evidence }));
  return Object.values(violations).flat().length > 0 ? 1 : 0;
}

const code = await Promise.race([judge(), interrupted]).catch((error) => {
  console.error('The run broke off.', error);
  return 1;
});
over.abort();
await teardown.stop();
if (code === 1 || options.keep) console.error(`\nThe logs, both stores and any evidence are kept in ${folder}`);
else await rm(folder, { recursive: true, force: true, maxRetries: 5 });
process.exit(code);
