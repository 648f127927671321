import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path) => fileURLToPath(new URL(path, import.meta.url));
const globalSetup = [source('test/support/global-setup.js')];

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
          exclude: ['test/long/**'],
          testTimeout: 90_000,
          hookTimeout: 90_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'long',
          globalSetup,
          include: ['test/long/**/*.test.js'],
          testTimeout: 400_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
