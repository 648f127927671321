import type { Command } from 'commander';
import type { Trial, TriggerDelivery, TriggerSummary } from '../../client/index.ts';
import { json, labels } from '../arguments.ts';
import { connect } from '../connect.ts';
import { command, type ListOptions, note, type OutputOptions, print } from '../output.ts';

export function triggersCommands(program: Command): void {
  const triggers = program.command('triggers').description('see and try the webhooks that start missions');

  command(triggers, 'list', 'list triggers, with their addresses and rules', { isDefault: true }).action(
    async (options: OutputOptions) => {
      const page = await (await connect()).triggers.list();
      print(options, page, () => page.items.map(describeTrigger).join('\n\n') || 'None.');
    },
  );

  command(triggers, 'deliveries <name>', "list a trigger's recent deliveries, with what became of each item")
    .option('--limit <count>', 'at most this many', '20')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (name: string, { json, ...paging }: ListOptions) => {
      const page = await (await connect()).triggers.deliveries(name, paging);
      print({ json }, page, () => page.items.map(describeDelivery).join('\n') || 'None.');
      if (page.nextCursor && !json) note(`There are more: add --cursor ${page.nextCursor}`);
    });

  command(triggers, 'try <name>', 'show what a body would do, with no effect')
    .argument('<body>', 'JSON or @FILE', json)
    .option('--header <name:value>', 'a header that the expressions read; may be repeated', labels)
    .addHelpText('after', '\nExit code: 1 if an item would be refused.')
    .action(async (name: string, body: unknown, options: OutputOptions & { header?: Record<string, string> }) => {
      const given = Object.entries(options.header ?? {}).map(([header, value]) => [header, value.trim()]);
      const trial = await (await connect()).triggers.try(name, { body, headers: Object.fromEntries(given) });
      print(options, trial, () => `Nothing was done. A delivery would give:\n${describeItems(trial.items)}`);
      if (trial.items.some(({ outcome }) => outcome === 'refused')) process.exitCode = 1;
    });
}

function describeTrigger({ name, url, scheme, as, rules, warnings, lastDelivery }: TriggerSummary): string {
  return [
    `${name}  ${url}`,
    `  Verified by ${scheme}; acts as ${as.subject}`,
    ...rules.map(({ when, start, event }, index) => {
      return `  Rule ${index}: ${start ? `start ${start}` : `send ${event}`}${when ? ` when ${when}` : ''}`;
    }),
    `  Last delivery: ${lastDelivery ? `${lastDelivery.receivedAt}, ${lastDelivery.status}` : 'none'}`,
    ...warnings.map((warning) => `  Warning: ${warning}`),
  ].join('\n');
}

function describeDelivery({ receivedAt, status, deliveryId, error, items }: TriggerDelivery): string {
  return `${receivedAt}  ${status}${deliveryId ? `  ${deliveryId}` : ''}\n${error ? `  ${error}` : describeItems(items)}`;
}

function describeItems(items: Trial['items']): string {
  const lines = items.map(({ index, outcome, rule, agent, event, key, missionIds = [], keptUntil, error, ...made }) => {
    const given = made.input ?? made.value;
    const parts = [
      rule === undefined ? 'no rule fits' : `rule ${rule}`,
      event ?? agent,
      key && `key ${key}`,
      ...missionIds,
      keptUntil && `until ${keptUntil}`,
      error,
    ];
    const line = `${String(index).padStart(4)}  ${outcome.padEnd(8)}  ${parts.filter(Boolean).join('  ')}`;
    return given === undefined ? line : `${line}\n${''.padEnd(16)}${JSON.stringify(given)}`;
  });
  return lines.join('\n') || '  No items.';
}
