import type { Command } from 'commander';
import { connect } from '../connect.ts';
import { command, type OutputOptions, print } from '../output.ts';
import { addSample, removeSample } from '../sample.ts';

export function sampleCommands(program: Command): void {
  const sample = program.command('sample').description('add or remove the fictional sample company');
  for (const [name, done, change] of [
    ['add', 'Added', addSample],
    ['remove', 'Removed', removeSample],
  ] as const) {
    command(sample, name, `${name} its documents and directory`).action(async (options: OutputOptions) => {
      const counts = await change(await connect());
      print(options, counts, () => `${done} ${counts.documents} documents and ${counts.entities} directory entries.`);
    });
  }
}
