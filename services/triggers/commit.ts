import { hash } from 'node:crypto';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { SignedIn } from '../../domain/identity/identity.ts';
import type { EventSettings } from '../../domain/mission/business-key.ts';
import type { TriggerItem } from '../../domain/triggers/delivery.ts';
import type { Trigger } from '../../domain/triggers/settings.ts';
import { admit } from '../identity/identify.ts';
import { type Taken, takeIn } from '../missions/inbound.ts';
import { sendKeyedEvent } from '../missions/keyed-events.ts';
import { submitMission } from '../missions/submit.ts';
import type { Database } from '../store/db/database.ts';
import { idempotently } from '../store/queues/idempotency-keys.ts';
import type { Command, TranslatedItem, Translation } from './translate.ts';

type Done = Pick<TriggerItem, 'outcome' | 'missionIds' | 'keptUntil'>;

/** An error may quote what was sent. */
export const MAX_ERROR = 500;

/** Does what a verified delivery asks, in the caller's transaction, and says what became of each item. */
export async function commitItems(
  tx: Database,
  trigger: Trigger,
  { deliveryId, items, body }: Translation & { body: Uint8Array },
  events: EventSettings,
): Promise<TriggerItem[]> {
  const caller = await identify(tx, trigger);
  const digest = hash('sha256', body);
  const named = deliveryId !== undefined || trigger.itemId !== undefined;
  const source = {
    tenant: caller.tenant,
    name: `trigger:${trigger.name}`,
    rememberMs: named ? undefined : trigger.repeatWindow,
  };
  // An item with no id is known by its place, which means nothing in another body.
  if (deliveryId && trigger.each && !trigger.itemId && (await cameWithOtherBody(tx, source, deliveryId, digest))) {
    return items.map((item, index) => ({ ...describe(item, index), outcome: 'repeat' }));
  }

  const commands = items.flatMap(({ id, command }, index) => {
    if (!command) return [];
    const repeatKey = id ? `item ${id}` : deliveryId ? `delivery ${index} ${deliveryId}` : `body ${index} ${digest}`;
    const { key } = command.submission ?? command.event;
    return { index, repeatKey, key, run: (db: Database) => run(db, caller, command, events) };
  });
  const taken = await takeIn(tx, source, commands);
  const results = new Map(commands.map(({ index }, place) => [index, taken[place]]));
  return items.map((item, index) => ({ ...describe(item, index), ...outcomeOf(item, results.get(index)) }));
}

/** Who a trigger acts as, with the roles that the directory adds. */
export function identify(db: Database, { as }: Trigger): Promise<SignedIn> {
  return admit(db, as).then(
    ({ caller }) => caller,
    (error) => {
      // A 401 would tell the sender that its signature is wrong.
      throw error instanceof Problem ? new Problem('forbidden', error.message) : error;
    },
  );
}

async function cameWithOtherBody(tx: Database, source: { tenant: string; name: string }, id: string, digest: string) {
  const owner = { tenant: source.tenant, subject: source.name };
  return (await idempotently(tx, owner, `body of ${id}`, null, async () => digest)) !== digest;
}

async function run(
  tx: Database,
  caller: SignedIn,
  { submission, event }: Command,
  events: EventSettings,
): Promise<Done> {
  if (submission) {
    const { id, existing } = await submitMission(tx, caller, submission);
    return { outcome: existing ? 'existing' : 'started', missionIds: [id] };
  }
  const { missionIds, keptUntil } = await sendKeyedEvent(tx, caller, event, events);
  if (missionIds.length > 0) return { outcome: 'sent', missionIds };
  return keptUntil ? { outcome: 'kept', keptUntil } : { outcome: 'dropped' };
}

function describe({ rule, command }: TranslatedItem, index: number): Omit<TriggerItem, 'outcome'> {
  const { agent, key } = command?.submission ?? command?.event ?? {};
  return { index, rule, agent, key, event: command?.event?.name };
}

function outcomeOf({ error }: TranslatedItem, taken: Taken<Done> | undefined): Done & { error?: string } {
  if (taken && 'reply' in taken) {
    return taken.repeat ? { outcome: 'repeat', missionIds: taken.reply.missionIds } : taken.reply;
  }
  const why = taken?.refusal.message ?? error;
  return why === undefined ? { outcome: 'ignored' } : { outcome: 'refused', error: clip(why, MAX_ERROR) };
}
