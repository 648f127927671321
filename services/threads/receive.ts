import { sql } from 'kysely';
import { clock } from '../../domain/base/clock.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { SignedIn } from '../../domain/identity/identity.ts';
import { type MissionCandidate, route } from '../../domain/threads/routing.ts';
import { MAX_MESSAGE, type MessageRequest } from '../../domain/threads/thread.ts';
import { assertFiles } from '../store/attachments/links.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { withDelegators } from '../store/queries/delegators.ts';
import { getHeld, hold } from '../store/queries/kept-messages.ts';
import { findCandidates } from '../store/queries/message-candidates.ts';
import { ask, choose, release, takeChoice } from './held.ts';
import { follow, pass, type Reception, type RoutingContext, routeTo } from './place.ts';
import type { Receipt } from './receipt.ts';

/** After 24 hours only a number answers "which one?". Words that name a mission are then routed as a new message. */
const CHOICE_MS = 24 * 60 * 60 * 1000;

/** Routes a message and commits what follows from it. `readReceipt` turns the result into the reply. */
export function receiveMessage(db: Database, caller: SignedIn, message: MessageRequest, reception: Reception) {
  if (message.text.length > MAX_MESSAGE) {
    throw new Problem('too_large', `A message holds at most ${MAX_MESSAGE} characters, not ${message.text.length}.`);
  }
  return transaction(db, async (tx): Promise<Receipt> => {
    const sender = await withDelegators(tx, caller);
    // One at a time from each sender, so that the second sees the mission that the first began.
    const name = JSON.stringify(['sender', sender.tenant, sender.subject]);
    await sql`select pg_advisory_xact_lock(hashtextextended(${name}, 0))`.execute(tx);
    await assertFiles(tx, sender, message.files, 'files');
    const context = { tx, sender, ...reception };
    const missions = await findCandidates(tx, sender, message.threadId);
    if (message.automatic) return ignore(context, message, missions);
    const held = await getHeld(tx, sender);
    if (message.choice) return choose(context, message.choice, held);
    const chosen = held && (await takeChoice(context, message, held, missions));
    if (chosen) return chosen;

    const found = route(message, { sender, missions, now: clock.now() });
    if (found.to === 'ask') return ask(context, message, found.choices, held);
    if (!held) return follow(context, message, found);

    const awaited = !held.passedOver && clock.now() - held.askedAt < CHOICE_MS;
    if (awaited && found.to === 'mission' && held.choices.includes(found.mission.missionId)) {
      const placed = await release(context, held, found.mission);
      // The words that chose the mission may say more, so they are delivered too, but never taken as an answer.
      const passed = await follow(context, message, await routeTo(context, message, placed.missionId), false);
      return placed.outcome === 'answered' || placed.outcome === 'started' ? placed : passed;
    }
    await hold(tx, sender, { ...held, passedOver: true });
    return follow(context, message, found);
  });
}

/** An automatic message is kept on its thread for people to see, and no agent is given it. */
async function ignore(
  context: RoutingContext,
  message: MessageRequest,
  missions: MissionCandidate[],
): Promise<Receipt> {
  const { text, files, channel, threadId } = message;
  const missionId = threadId && missions[0]?.missionId;
  if (missionId) await pass(context, missionId, false, { text, files, channel });
  return { outcome: 'ignored', missionId };
}
