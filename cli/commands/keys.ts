import type { Command } from 'commander';
import { repeated } from '../arguments.ts';
import { connect } from '../connect.ts';
import { command, type ListOptions, listing, note, type OutputOptions, print, printPage } from '../output.ts';

type Options = OutputOptions & { tenant?: string };

const TENANT = ['--tenant <name>', 'another tenant than yours'] as const;

export function keysCommands(program: Command): void {
  const keys = program.command('keys').description('manage API keys');

  command(keys, 'create <subject>', 'make a key for a person or a program')
    .option('--role <name>', 'a role for it; may be repeated (default: member)', repeated)
    .option('--expires <when>', 'a duration such as 90d, or a time with its zone (default: never)')
    .option(...TENANT)
    .action(async (subject: string, options: Options & { role?: string[]; expires?: string }) => {
      const { role: roles = ['member'], tenant, expires: expiresAt } = options;
      const created = await (await connect()).keys.create({ subject, roles, tenant, expiresAt });
      if (!options.json) note(`Key ${created.id} for ${subject} (${roles.join(', ')}). It is shown only this once:`);
      print(options, created, () => created.key);
    });

  listing(keys, 'list keys')
    .option(...TENANT)
    .action(async ({ json, ...filter }: Options & ListOptions) => {
      printPage({ json }, await (await connect()).keys.list(filter), [
        'id',
        'subject',
        'roles',
        'createdAt',
        'expiresAt',
        'lastUsedAt',
      ]);
    });

  command(keys, 'roles', 'list the roles that someone has').action(async (options: OutputOptions) => {
    printPage(options, await (await connect()).roles.list({ limit: 1000 }), ['name', 'holders', 'fromProvider']);
  });

  command(keys, 'revoke <id>', 'revoke a key')
    .option(...TENANT)
    .action(async (id: string, options: Options) => {
      await (await connect()).keys.revoke(id, options);
      print(options, { id }, () => `Revoked ${id}.`);
    });
}
