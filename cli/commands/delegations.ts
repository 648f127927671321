import type { Command } from 'commander';
import type { DelegationRequest } from '../../domain/waits/delegation.ts';
import { connect } from '../connect.ts';
import { command, type ListOptions, listing, type OutputOptions, print, printPage } from '../output.ts';

export function delegationsCommands(program: Command): void {
  const delegations = program
    .command('delegations')
    .description('let someone else decide your waits while you are away');

  command(delegations, 'create <to>', 'let this person decide your waits for a period')
    .requiredOption('--until <time>', 'a time with its zone, or a duration such as 14d')
    .option('--from <time>', 'when it begins (default: now)')
    .option('--owner <person>', "for an admin: delegate this person's waits")
    .action(async (to: string, { json, ...request }: OutputOptions & Omit<DelegationRequest, 'to'>) => {
      const made = await (await connect()).delegations.create({ to, ...request });
      const { id, owner, from, until } = made;
      print({ json }, made, () => `Delegation ${id}: ${made.to} may decide for ${owner} from ${from} until ${until}.`);
    });

  listing(delegations, 'list those in force and to come')
    .option('--mine', 'only those that you gave or were given')
    .action(async ({ json, ...filter }: ListOptions) => {
      printPage({ json }, await (await connect()).delegations.list(filter), ['id', 'owner', 'to', 'from', 'until']);
    });

  command(delegations, 'delete <id>', 'end a delegation now').action(async (id: string, options: OutputOptions) => {
    await (await connect()).delegations.delete(id);
    print(options, { id }, () => `Ended ${id}.`);
  });
}
