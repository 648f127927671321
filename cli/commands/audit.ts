import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import type { AuditQuery } from '../../domain/audit/record.ts';
import { connect } from '../connect.ts';
import { command, type OutputOptions } from '../output.ts';

export function auditCommand(program: Command): void {
  command(program, 'audit', 'export what was asked, decided, done and changed, to standard output')
    .option('--from <time>', 'a date in UTC, or a time with its zone (default: the beginning)')
    .option('--to <time>', 'up to, and not including (default: now)')
    .addOption(new Option('--format <format>', 'JSON Lines by default').choices(['jsonl', 'csv']).conflicts('json'))
    .action(async ({ from, to, format }: AuditQuery & OutputOptions) => {
      const { body } = await (await connect()).audit.export({ from, to, format });
      await pipeline(body ?? [], process.stdout, { end: false }).catch((cause) => {
        if (cause.code !== 'EPIPE') throw new Error('The export was cut short, and is not complete', { cause });
      });
    });
}
