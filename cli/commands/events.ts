import type { Command } from 'commander';
import type { SentEvent } from '../../client/index.ts';
import { jsonOrText } from '../arguments.ts';
import { connect } from '../connect.ts';
import { command, type OutputOptions, print } from '../output.ts';

interface SendOptions extends OutputOptions {
  key: string;
  agent?: string;
  keepFor?: string;
  idempotencyKey?: string;
}

export function eventsCommands(program: Command): void {
  const events = program.command('events').description('send events to missions by their business key');

  command(events, 'send <event>', 'send an event to the open mission with a key, or keep it for the next')
    .argument('[value]', 'text, JSON or @FILE', jsonOrText)
    .requiredOption('--key <key>', "the mission's business key")
    .option('--agent <name>', "only this agent's mission")
    .option('--keep-for <duration>', 'how long to keep it if no open mission has the key')
    .option('--idempotency-key <key>', 'running again with this key sends nothing more')
    .action(async (name: string, value: unknown, { json, idempotencyKey, ...address }: SendOptions) => {
      const sent = await (await connect()).events.send({ name, value, ...address }, { idempotencyKey });
      print({ json }, sent, () => describeSent(sent));
    });
}

function describeSent({ name, key, missionIds, keptUntil }: SentEvent): string {
  if (missionIds.length > 0) return `Sent ${name} to ${missionIds.join(', ')}.`;
  return `No open mission has the key ${key}. The event is ${keptUntil ? `kept until ${keptUntil}` : 'not kept'}.`;
}
