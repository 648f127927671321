// Usage: npm run bench [-- WORD...]
// Runs the measures whose names have all the words, each on servers of its own.
import { Teardown } from '../../dist/runtime/teardown.js';
import { growth } from './growth.js';
import { latency } from './latency.js';
import { memory } from './memory.js';
import { throughput } from './throughput.js';

const MEASURES = Object.entries({ ...throughput, ...growth, ...latency, ...memory });

const words = process.argv.slice(2);
const chosen = MEASURES.filter(([name]) => words.every((word) => name.split(' ').includes(word)));
if (chosen.length === 0) {
  console.error(`No measure has those words. There are:\n${MEASURES.map(([name]) => `  ${name}`).join('\n')}`);
  process.exit(2);
}

for (const [name, measure] of chosen) {
  await Teardown.onFailure(async (teardown) => {
    const interrupt = () => teardown.stop().finally(() => process.exit(130));
    process.once('SIGINT', interrupt);
    console.log(`${name.padEnd(24)} ${await measure(teardown)}`);
    await teardown.stop();
    process.off('SIGINT', interrupt);
  });
}
