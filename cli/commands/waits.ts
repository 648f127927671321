import type { Command } from 'commander';
import type { DecisionRequest, WaitFilter } from '../../domain/waits/wait.ts';
import { json, jsonOrText } from '../arguments.ts';
import { connect } from '../connect.ts';
import { describeWait } from '../describe-wait.ts';
import {
  command,
  describeUnheld,
  type ListOptions,
  listing,
  note,
  type OutputOptions,
  print,
  printPage,
} from '../output.ts';

type DecisionOptions = OutputOptions & Omit<DecisionRequest, 'decision'>;

export function waitsCommands(program: Command): void {
  const waits = program.command('waits').description('see and decide what missions wait for');

  listing(waits, 'list waits, newest first')
    .option('--status <status>', 'only those with this status, or "all"', 'open')
    .option('--mission <id>', 'only those of this mission')
    .option('--mine', 'only those that you own, in person or as a delegate')
    .option('--owner <owner>', 'only those of this owner: user:ID or role:NAME')
    .option('--overdue', 'only those that are past their deadline, reminded or escalated')
    .action(async ({ json, status, mission, ...filter }: ListOptions & { status: string; mission?: string }) => {
      const wanted = status === 'all' ? undefined : (status as WaitFilter['status']);
      const page = await (await connect()).waits.list({ ...filter, status: wanted, missionId: mission });
      printPage({ json }, page, ['id', 'status', 'label', 'owners', 'deadline', 'reason']);
    });

  command(waits, 'get <id>', 'show what a wait asks').action(async (id: string, options: OutputOptions) => {
    const wait = await (await connect()).waits.get(id);
    print(options, wait, () => describeWait(wait));
  });

  const deciding = (name: string, description: string) =>
    command(waits, name, description).argument('<id>').option('--comment <text>', 'recorded, and told to the agent');
  const revision = ['--revision <number>', 'the revision that you looked at, if it has been edited', Number] as const;

  deciding('approve', 'approve it')
    .option('--input <json>', 'approve the call with this input instead: JSON or @FILE', json)
    .option(...revision)
    .action((id: string, options: DecisionOptions) => decide(id, 'approve', options));

  deciding('reject', 'reject it')
    .option(...revision)
    .action((id: string, options: DecisionOptions) => decide(id, 'reject', options));

  deciding('answer', 'answer a question, or a blocked mission')
    .argument('<value>', 'text, JSON such as {"action":"retry"}, or @FILE', jsonOrText)
    .action((id: string, value: unknown, options: DecisionOptions) => decide(id, 'answer', { ...options, value }));

  command(waits, 'reassign <id> <owners...>', 'give it other owners: user:ID, role:NAME or manager')
    .requiredOption('--reason <text>', 'recorded with the change')
    .option('--need <entry>', 'under "require: each": the entry of the rule that they take over, such as manager')
    .action(async (id: string, owners: string[], options: OutputOptions & { reason: string; need?: string }) => {
      const wait = await (await connect()).waits.reassign(id, { owners, reason: options.reason, need: options.need });
      for (const line of describeUnheld(wait)) note(line);
      print(options, wait, () => describeWait(wait));
    });
}

async function decide(id: string, decision: DecisionRequest['decision'], { json, ...details }: DecisionOptions) {
  const wait = await (await connect()).waits.decide(id, { decision, ...details });
  print({ json }, wait, () => describeWait(wait));
}
