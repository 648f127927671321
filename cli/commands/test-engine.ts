import type { Command } from 'commander';
import { command } from '../output.ts';

export function testEngineCommand(program: Command): void {
  command(program, 'test-engine', "run the missions of a host's tests; Python's godwit.testing starts it").action(
    async () => {
      const { serveTests } = await import('../../runtime/testing/for-hosts.ts');
      await serveTests(process.stdin, process.stdout);
      // The database's thread would keep the process alive.
      process.exit(0);
    },
  );
}
