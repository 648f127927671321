import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type { BatchRequest } from '../../client/index.ts';
import type { BatchAction, BatchReceipt, BatchStatus } from '../../domain/mission/batch.ts';
import { json, repeated } from '../arguments.ts';
import { describeBatch, followBatch, missionCount } from '../batch-progress.ts';
import { connect } from '../connect.ts';
import { type FilterFlags, filterOf, withFilters } from '../mission-filter.ts';
import { command, type ListOptions, listing, note, type OutputOptions, print, printPage, table } from '../output.ts';

interface Flags extends FilterFlags, OutputOptions, Pick<BatchRequest, 'reason' | 'perSecond' | 'abort' | 'restart'> {
  id?: string[];
  toVersion?: string;
  dryRun?: boolean;
  yes?: boolean;
  detach?: boolean;
}

export function batchCommands(program: Command): void {
  const batch = program.command('batch').description('act on every open mission that a filter matches');

  const acting = (action: BatchAction, description: string) =>
    withFilters(command(batch, action, description))
      .option('--id <id>', 'only this mission; may be repeated', repeated)
      .requiredOption('--reason <text>', 'recorded with your name in each mission')
      .option('--per-second <count>', 'the pace; default: 20', json)
      .option('--dry-run', 'only show what matches')
      .option('-y, --yes', 'do not ask first')
      .option('--detach', "print the batch's id and return at once")
      .action((flags: Flags, self: Command) => start(action, flags, self));

  acting('retry', 'have blocked missions try again');
  acting('cancel', 'stop missions, and undo what can be undone').option(
    '--abort',
    'also interrupt the calls in flight',
  );
  acting('pause', 'start no more steps of missions');
  acting('resume', 'let paused missions go on');
  acting('migrate', 'move missions to the models and settings now deployed, or to another version')
    .option('--to-version <version>', 'default: the current one')
    .option('--restart', 'undo the step in progress and begin it again');

  listing(batch, 'list batches, newest first')
    .option('--status <status>', 'only those that are running, completed or stopped')
    .action(async ({ json, ...filter }: ListOptions & { status?: BatchStatus }) => {
      const page = await (await connect()).batches.list(filter);
      printPage({ json }, page, ['id', 'action', 'status', 'matched', 'done', 'failed', 'by', 'createdAt', 'reason']);
    });

  command(batch, 'get <id>', "show a batch's progress and failures").action(
    async (id: string, options: OutputOptions) => {
      const found = await (await connect()).batches.get(id);
      print(options, found, () => describeBatch(found));
    },
  );

  command(batch, 'follow <id>', "show a batch's progress until it ends").action(
    async (id: string, options: OutputOptions) => followBatch(await connect(), id, options),
  );

  command(batch, 'stop <id>', 'leave the rest of its missions alone').action(
    async (id: string, options: OutputOptions) => {
      const stopped = await (await connect()).batches.stop(id);
      print(options, stopped, () => describeBatch(stopped));
    },
  );
}

async function start(action: BatchAction, flags: Flags, self: Command): Promise<void> {
  const { reason, perSecond, abort, restart, toVersion: version, id: ids } = flags;
  const request: BatchRequest = {
    action,
    filter: { ...filterOf(flags), ids },
    reason,
    perSecond,
    abort,
    restart,
    version,
  };
  const client = await connect();
  const preview = await client.batches.start({ ...request, dryRun: true });
  if (flags.dryRun || preview.matched === 0) return print(flags, preview, () => describeMatch(preview));
  if (!flags.yes) {
    note(describeMatch(preview));
    if (!process.stdin.isTTY) self.error('error: there is no terminal to ask on. Add --yes to go ahead');
    if (!(await confirm(`Go ahead and ${action} ${missionCount(preview.matched)}? [y/N] `)))
      throw new Error('Nothing was done.');
    request.atMost = preview.matched;
  }

  const receipt = await client.batches.start(request);
  const id = String(receipt.id);
  if (flags.detach) return print(flags, receipt, () => id);
  note(`Batch ${id} will ${action} ${missionCount(receipt.matched)}. It goes on if you stop this command.`);
  await followBatch(client, id, flags);
}

function describeMatch({ matched, sample = [] }: BatchReceipt): string {
  if (matched === 0) return 'No open mission matches.';
  const rows = sample.map(({ id, agent, status, requester }) => [id, agent, status, requester]);
  const more = matched > rows.length ? `\n... and ${matched - rows.length} more` : '';
  return `The filter matches ${missionCount(matched)}:\n${table(['ID', 'AGENT', 'STATUS', 'REQUESTER'], rows)}${more}`;
}

/** Ctrl-C and the end of input are a no. */
async function confirm(prompt: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt });
  terminal.prompt();
  try {
    for await (const line of terminal) return /^y(es)?$/i.test(line.trim());
    return false;
  } finally {
    terminal.close();
  }
}
