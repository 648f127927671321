import type { Command } from 'commander';
import type { ChannelSummary } from '../../client/index.ts';
import { connect } from '../connect.ts';
import { command, type ListOptions, type OutputOptions, print, printPage } from '../output.ts';

export function channelsCommands(program: Command): void {
  const channels = program.command('channels').description('see the Slack, Teams and WhatsApp channels');

  command(channels, 'list', 'list chat channels, with their addresses', { isDefault: true }).action(
    async (options: OutputOptions) => {
      const page = await (await connect()).channels.list();
      print(options, page, () => page.items.map(describeChannel).join('\n\n') || 'None.');
    },
  );

  command(channels, 'receipts <name>', "list what became of a channel's recent messages and presses")
    .option('--limit <count>', 'at most this many', '20')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (name: string, { json, ...paging }: ListOptions) => {
      const page = await (await connect()).channels.receipts(name, paging);
      printPage({ json }, page, ['receivedAt', 'kind', 'subject', 'outcome', 'missionId', 'error']);
    });
}

function describeChannel({ name, platform, agent, url, socket, warnings, lastReceipt }: ChannelSummary): string {
  return [
    `${name}  ${socket ? `Socket Mode, ${socket}` : url}`,
    `  On ${platform}; new subjects go to ${agent}`,
    `  Last event: ${lastReceipt ? `${lastReceipt.receivedAt}, ${lastReceipt.outcome ?? 'pending'}` : 'none'}`,
    ...warnings.map((warning) => `  Warning: ${warning}`),
  ].join('\n');
}
