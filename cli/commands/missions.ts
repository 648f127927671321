import type { Command } from 'commander';
import { type Entry, paginate } from '../../client/index.ts';
import { jsonOrText } from '../arguments.ts';
import { connect } from '../connect.ts';
import { describeEntry, describeOutcome } from '../describe.ts';
import { exitCodeOf, follow } from '../follow.ts';
import { type FilterFlags, filterOf, withFilters } from '../mission-filter.ts';
import { command, type ListOptions, listing, note, type OutputOptions, print, printPage } from '../output.ts';
import { controlCommands } from './controls.ts';
import { erasureCommands } from './retention.ts';

export function missionsCommands(program: Command): void {
  const missions = program.command('missions').description('look at missions, and step in');

  withFilters(listing(missions, 'list missions, newest first')).action(async (flags: ListOptions & FilterFlags) => {
    const { json, limit, cursor } = flags;
    const page = await (await connect()).missions.list({ ...filterOf(flags), limit, cursor });
    const keyed = page.items.some(({ key }) => key) ? (['key'] as const) : [];
    printPage({ json }, page, ['id', 'agent', ...keyed, 'status', 'requester', 'createdAt']);
    if (page.incomplete) note('Older missions are still being indexed, so --words may have missed some.');
  });

  command(missions, 'get <id>', 'show where a mission stands').action(async (id: string, options: OutputOptions) => {
    const mission = await (await connect()).missions.get(id);
    const { agent, version, key, status, requester, links } = mission;
    const heading = `${agent}, version ${version}, ${key ? `key ${key}, ` : ''}for ${requester}: ${status}\n${links.temporal}`;
    print(options, mission, () => `${heading}\n\n${describeOutcome(mission)}`);
  });

  command(missions, 'facts <id>', "list a mission's facts as they now stand").action(
    async (id: string, options: OutputOptions) => {
      const page = await (await connect()).missions.facts(id);
      const line = ({ name, value, at }: (typeof page.items)[number]) => `${at}  ${name} = ${JSON.stringify(value)}`;
      print(options, page, () => page.items.map(line).join('\n') || 'It has no facts.');
    },
  );

  command(missions, 'send <id> <event>', 'send a mission an outside event')
    .argument('[value]', 'text, JSON or @FILE', jsonOrText)
    .action(async (id: string, event: string, value: unknown, options: OutputOptions) => {
      const sent = await (await connect()).missions.send(id, event, value);
      print(options, sent, () => `Sent ${event}. It is kept if nothing awaits it yet.`);
    });

  controlCommands(missions);
  erasureCommands(missions);

  command(missions, 'ledger <id>', "print a mission's entries").action(async (id: string, options: OutputOptions) => {
    const client = await connect();
    const items: Entry[] = [];
    for await (const entry of paginate((cursor) => client.missions.ledger(id, { cursor, limit: 1000 })))
      items.push(entry);
    print(options, { items, nextCursor: null }, () => items.flatMap((entry) => describeEntry(entry) ?? []).join('\n'));
  });

  command(missions, 'follow <id>', "show a mission's steps until it ends").action(
    async (id: string, options: OutputOptions) => {
      const mission = await follow(await connect(), id, { quiet: options.json, toEnd: true });
      print(options, mission, () => describeOutcome(mission));
      process.exitCode = exitCodeOf(mission);
    },
  );
}
