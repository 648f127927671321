import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { ROOT } from './scripts/sources.js';
import { fromBuild } from './test/support/from-build.js';

const globalSetup = [join(ROOT, 'test/support/global-setup.js')];

/** These stay beside their feature's other tests, but start many processes or stacks, and so run with the long ones. */
const HEAVY = [
  'api/{bounds,walk}',
  'chat/channels',
  'cli/commands',
  'config/modules',
  'controls/{migrate,together}',
  'docsvc/http',
  'engine/{agent-bugs,data,pins,temporal-ui,workflow}',
  'evaluation/evaluation',
  'frameworks/fetch',
  'intsvc/end-to-end',
  'limits/limits',
  'local/ready',
  'notifications/{failures,mail}',
  'tools/mcp',
  'turns/{secrets,turn}',
  'waits/{loop,readme}',
].map((name) => `test/${name}.test.js`);

/** The slowest files start first, in this order, so that a run does not end with one of them alone. */
const SLOWEST = [
  'long/{chaos,scale,portal,crash-loop,airline,release-upgrade,dev,local-stack,restarts,traces,tutorial,database-faults}',
  'long/{frameworks,site-transfer,demo,messages,model-crashes,check,inquiry,start-and-stop,context-growth,outages}',
  'long/{children,limit-changes,documents,memory,temporal-ui,batches,invoice}',
  'long/{hosts,chat-transfer,protocol-restart,protocol-chat}',
  'evaluation/{evaluation}',
  'chat/{channels}',
  'engine/{conformance,effects,pins,crashes}',
  'api/{walk}',
  'runner/{property}',
  'threads/{messages}',
  'waits/{approvals,races,await,time}',
  'controls/{fork,facts}',
].flatMap(expand);

const V8_FLAGS = [
  // Most code here runs too few times to repay inlining, optimized WebAssembly, or being compiled again after a collection.
  ...['--no-turbo-inlining', '--liftoff-only', '--no-flush-bytecode'],
  // Optimize a function only once it has run six times as long as by default. Later releases refuse this flag.
  ...(process.version.startsWith('v20.') ? ['--interrupt-budget=400000'] : []),
  // Collect garbage seldom, and without helper threads, for which no core is free.
  ...['--min-semi-space-size=64', '--max-semi-space-size=64', '--initial-old-space-size=512', '--single-threaded-gc'],
];

function expand(pattern) {
  const [, folder, names] = /(.*)\{(.*)\}/.exec(pattern);
  return names.split(',').map((name) => join(ROOT, `test/${folder}${name}.test.js`));
}

class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => (SLOWEST.includes(moduleId) ? SLOWEST.indexOf(moduleId) : SLOWEST.length);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  plugins: [fromBuild()],
  test: {
    // These suites mostly wait on other processes, so more workers than cores pay off.
    maxWorkers: 4,
    // Loading the whole product again for each file would take a third of the run.
    isolate: false,
    sequence: { sequencer: SlowestFirst },
    execArgv: V8_FLAGS,
    projects: [
      {
        extends: true,
        test: {
          name: 'quick',
          globalSetup,
          include: ['test/**/*.test.js'],
          exclude: ['test/{long,peers}/**', ...HEAVY],
          provide: { cachedRuns: 500 },
          testTimeout: 90_000,
          hookTimeout: 90_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'long',
          globalSetup,
          include: ['test/long/**/*.test.js', ...HEAVY, 'test/engine/conformance.test.js'],
          // The conformance suite again, with a replay before every step.
          provide: { cachedRuns: 0 },
          testTimeout: 400_000,
          hookTimeout: 120_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'peers',
          globalSetup,
          include: ['test/peers/*.test.js'],
          testTimeout: 900_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
