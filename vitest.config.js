import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path) => fileURLToPath(new URL(path, import.meta.url));
const globalSetup = [source('test/support/global-setup.js')];

/** These stay beside their feature's other tests, but start many processes or stacks, and so run with the long ones. */
const HEAVY = [
  'cli/commands',
  'config/modules',
  'controls/{migrate,together}',
  'docsvc/http',
  'engine/{agent-bugs,crashes,data,pins,temporal-ui,workflow}',
  'frameworks/fetch',
  'intsvc/end-to-end',
  'local/ready',
  'notifications/{failures,mail}',
  'tools/mcp',
  'turns/{secrets,turn}',
  'waits/{loop,races,readme}',
].map((name) => `test/${name}.test.js`);

export default defineConfig({
  resolve: {
    alias: [
      { find: /^godwit$/, replacement: source('agents/index.ts') },
      { find: /^godwit\/client$/, replacement: source('client/index.ts') },
      { find: /^godwit\/testing$/, replacement: source('runtime/testing/index.ts') },
    ],
  },
  test: {
    // These suites mostly wait on other processes, so more workers than cores pay off.
    maxWorkers: 4,
    // Loading the whole product again for each file would take a third of the run.
    isolate: false,
    projects: [
      {
        extends: true,
        test: {
          name: 'quick',
          globalSetup,
          include: ['test/**/*.test.js'],
          exclude: ['test/long/**', ...HEAVY],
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
    ],
  },
});
