import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError } from 'commander';
import { FAULTS } from './faults.js';

const DIST = fileURLToPath(new URL('../../dist', import.meta.url));

/** Ends the process with code 2 if they are wrong. */
export function readOptions() {
  const { only, ...options } = new Command('npm run chaos --')
    .description('Runs missions under faults, and checks that Godwit kept its promises.')
    .option('--seed <number>', 'chooses the missions and the order of the faults', whole(0), 1)
    .option('--missions <count>', 'how many to submit', whole(1), 1000)
    .option('--faults <count>', 'how many to deal', whole(0), 100)
    .option('--only <text>', 'deal only the kinds of fault whose names have this text', kindsWith)
    .option('--outage <seconds>', 'how long a tool stays down', whole(1), 120)
    .option(
      '--upgrade <percent>',
      'how much of the run the last release serves before a rolling upgrade',
      whole(0, 90),
      25,
    )
    .option('--workers <count>', 'how many worker processes', whole(1), 3)
    .option('--build <folder>', 'the build that the API and the workers run (default: dist)', buildIn)
    .option('--keep', 'keep the evidence, the logs and both stores even if nothing is broken')
    .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
    .parse()
    .opts();
  return { build: DIST, kinds: only ?? Object.keys(FAULTS), ...options };
}

function whole(least, most = 999_999_999) {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

function kindsWith(text) {
  const kinds = Object.keys(FAULTS).filter((kind) => kind.toLowerCase().includes(text.toLowerCase()));
  if (kinds.length > 0) return kinds;
  throw new InvalidArgumentError(`The kinds are:\n  ${Object.keys(FAULTS).join('\n  ')}`);
}

function buildIn(folder) {
  if (existsSync(join(folder, 'cli/main.js'))) return resolve(folder);
  throw new InvalidArgumentError('It has no cli/main.js.');
}
