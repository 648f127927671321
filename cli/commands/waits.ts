import type { Command } from 'commander';
import type { WaitFilter } from '../../domain/wait.ts';
import { json } from '../arguments.ts';
import { connect } from '../connect.ts';
import { describeWait } from '../describe.ts';
import { command, type ListOptions, listing, type OutputOptions, print, printPage } from '../output.ts';

export function waitsCommands(program: Command): void {
  const waits = program.command('waits').description('see and decide what missions wait for');

  listing(waits, 'list waits, newest first')
    .option('--status <status>', 'only those with this status, or "all"', 'open')
    .option('--mission <id>', 'only those of this mission')
    .option('--mine', 'only those that you own')
    .action(async ({ json, status, mission, ...filter }: ListOptions & { status: string; mission?: string }) => {
      const wanted = status === 'all' ? undefined : (status as WaitFilter['status']);
      const page = await (await connect()).waits.list({ ...filter, status: wanted, missionId: mission });
      printPage({ json }, page, ['id', 'status', 'label', 'owners', 'reason']);
    });

  command(waits, 'answer', 'answer a question, or a blocked mission')
    .argument('<id>')
    .argument('<value>', 'JSON or @FILE, such as {"action":"retry"}', json)
    .option('--comment <text>', 'recorded with the answer')
    .action(async (id: string, value: unknown, options: OutputOptions & { comment?: string }) => {
      const wait = await (await connect()).waits.decide(id, { decision: 'answer', value, comment: options.comment });
      print(options, wait, () => describeWait(wait));
    });
}
