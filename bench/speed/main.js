// Usage: npm run bench [-- WORD...]
// Runs the measures whose names have all the words, each on servers of its own.
import { cpus } from 'node:os';
import { Teardown } from '../../dist/runtime/teardown.js';
import { bulk } from './bulk.js';
import { files } from './files.js';
import { growth } from './growth.js';
import { hosts } from './hosts.js';
import { latency } from './latency.js';
import { limits } from './limits.js';
import { memory } from './memory.js';
import { streaming } from './streaming.js';
import { throughput } from './throughput.js';

const MEASURES = Object.entries({
  ...streaming,
  ...throughput,
  ...growth,
  ...latency,
  ...memory,
  ...bulk,
  ...files,
  ...limits,
  ...hosts,
});

const words = process.argv.slice(2);
const chosen = MEASURES.filter(([name]) => words.every((word) => name.split(' ').includes(word)));
if (chosen.length === 0) {
  console.error(`No measure has those words. There are:\n${MEASURES.map(([name]) => `  ${name}`).join('\n')}`);
  process.exit(2);
}

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node.js ${process.version}`);
// npm passes the signal on, so it comes twice.
const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve());
});

for (const [name, measure] of chosen) {
  const teardown = new Teardown();
  const figures = await Promise.race([measure(teardown), interrupted]).finally(() => teardown.stop());
  if (!figures) process.exit(130);
  console.log(`${name.padEnd(24)} ${figures}`);
}
