import type { Command } from 'commander';
import { connect } from '../connect.ts';
import { command, type ListOptions, listing, type OutputOptions, print, printPage } from '../output.ts';

export function threadsCommands(program: Command): void {
  const threads = program.command('threads').description('see your conversations, and what each waits for');

  listing(threads, 'list your threads, latest activity first').action(async ({ json, ...page }: ListOptions) => {
    const listed = await (await connect()).threads.list(page);
    if (json) return printPage({ json }, listed, []);
    const items = listed.items.map(({ open, ...thread }) => ({ ...thread, open: open.map(({ status }) => status) }));
    printPage({}, { ...listed, items }, ['id', 'updatedAt', 'channel', 'open', 'title']);
  });

  command(threads, 'get <id>', 'show what each open request on a thread waits for').action(
    async (id: string, options: OutputOptions) => {
      const thread = await (await connect()).threads.get(id);
      const { title, open, openOmitted } = thread;
      const requests = open.map(({ agent, missionId, standing }) => `${agent} ${missionId}\n${standing}`);
      if (openOmitted) requests.push(`${openOmitted} more are open.`);
      print(options, thread, () => [title, ...(open.length > 0 ? requests : ['Nothing is open.'])].join('\n\n'));
    },
  );
}
