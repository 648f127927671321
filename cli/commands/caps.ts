import { type Command, InvalidArgumentError } from 'commander';
import type { Cap, CapFilter, RaiseRequest } from '../../domain/limits/cap.ts';
import { connect } from '../connect.ts';
import { command, defaultCommand, type OutputOptions, print, table } from '../output.ts';

const HEADER = ['CAP', 'BY', 'VALUE', 'SPENT USD', 'LIMIT USD', 'BLOCKED', 'RESETS AT'];
const TENANT = ['--tenant <name>', 'another tenant than yours'] as const;

export function capsCommands(program: Command): void {
  const caps = program.command('caps').description('see and raise spending caps');

  defaultCommand(caps, 'list', 'list the caps, with their use in this period')
    .option('--value <value>', 'only this tenant, agent, requester or label value')
    .option(...TENANT)
    .action(async ({ json, ...filter }: OutputOptions & CapFilter) => {
      const page = await (await connect()).caps.list(filter);
      print({ json }, page, () => (page.items.length > 0 ? table(HEADER, page.items.flatMap(rowsOf)) : 'None.'));
    });

  command(caps, 'raise', 'raise a limit until the period ends, which releases the missions that it blocks')
    .argument('<name>')
    .argument('<usd>', 'the new limit, in US dollars', dollars)
    .option('--value <value>', 'whose limit: the agent, requester or label value')
    .option('--reason <text>', 'why')
    .option(...TENANT)
    .action(async (name: string, costUsd: number, { json, ...rest }: OutputOptions & Omit<RaiseRequest, 'costUsd'>) => {
      const cap = await (await connect()).caps.raise(name, { ...rest, costUsd });
      print({ json }, cap, () => table(HEADER, rowsOf(cap)));
    });
}

function rowsOf({ name, by, only = '*', costUsd, resetsAt, accounts }: Cap): string[][] {
  const unused = { value: only, spentUsd: 0, limitUsd: costUsd, blocked: 0 };
  return (accounts.length > 0 ? accounts : [unused]).map(({ value, spentUsd, limitUsd, blocked }) => {
    return [name, by, value || '(none)', Number(spentUsd.toFixed(6)), limitUsd, blocked, resetsAt].map(String);
  });
}

function dollars(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Give a number, such as 750 or 12.50.');
  return Number(text);
}
