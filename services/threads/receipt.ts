import { Problem } from '../../domain/base/problem.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { outline } from '../../domain/ledger/outline.ts';
import { askWhich, labelOf } from '../../domain/threads/auto-reply.ts';
import type { MissionCandidate } from '../../domain/threads/routing.ts';
import type { MessageReply } from '../../domain/threads/thread.ts';
import type { Database } from '../store/db/database.ts';
import { readEntries } from '../store/ledger/read.ts';
import { getExchange } from '../store/queries/kept-messages.ts';
import { askedIn, readCandidates } from '../store/queries/message-candidates.ts';
import { noMission } from '../store/queries/tombstones.ts';
import { readWaits } from '../store/queries/waits.ts';

/** A mission that the sender can choose. `waitId` is set if they may see only that wait. */
type Choice = Pick<MissionCandidate, 'missionId' | 'agent'> & { waitId?: string };

/** What became of a message. It is stored under the idempotency key, which outlives erasure, so it has no user's text. */
export type Receipt =
  { outcome: 'held'; choices: Choice[]; count: number } | { outcome: 'ignored'; missionId?: string } | Placed;

export interface Placed {
  outcome: Exclude<MessageReply['outcome'], 'held' | 'ignored'>;
  missionId: string;
  seq?: number;
  aside?: string;
}

export function heldAmong(missions: MissionCandidate[], count: number): Receipt {
  const choices = missions.map(({ missionId, agent, relation, waits }) => ({
    missionId,
    agent,
    waitId: relation === 'owner' ? waits[0]?.id : undefined,
  }));
  return { outcome: 'held', choices, count };
}

/** The reply as it was first given, even if the mission has moved on since. */
export async function readReceipt(db: Database, sender: Caller, receipt: Receipt): Promise<MessageReply> {
  if (receipt.outcome === 'held') {
    const choices: MessageReply['choices'] = [];
    for (const choice of receipt.choices) {
      const { missionId } = choice;
      const threadId = await threadOf(db, sender, missionId);
      choices.push({
        missionId,
        threadId,
        label: labelOf({ ...choice, request: await requestOf(db, sender, choice) }),
      });
    }
    const labels = choices.map(({ label }) => label);
    return { outcome: 'held', threadId: null, missionId: null, reply: askWhich(labels, receipt.count), choices };
  }
  if (receipt.outcome === 'ignored') {
    const { outcome, missionId = null } = receipt;
    return { outcome, missionId, threadId: missionId && (await threadOf(db, sender, missionId)) };
  }
  const { seq, aside, outcome, missionId } = receipt;
  const placed = { outcome, missionId, threadId: await threadOf(db, sender, missionId) };
  if (aside) return { ...placed, reply: (await getExchange(db, aside))?.reply };
  if (!seq) return placed;
  const [entry] = await readEntries(db, placed.missionId, { kind: 'message', after: seq - 1, upTo: seq });
  return { ...placed, reply: entry?.reply };
}

async function threadOf(db: Database, sender: Caller, missionId: string): Promise<string> {
  const row = await db.selectFrom('missions').select('thread_id').where('id', '=', missionId).executeTakeFirst();
  if (!row) throw await noMission(db, sender, missionId);
  return row.thread_id;
}

async function requestOf(db: Database, sender: Caller, { missionId, waitId }: Choice): Promise<string> {
  const [request] = waitId
    ? (await readWaits(db, [{ id: waitId }], outline)).map(askedIn)
    : (await readCandidates(db, sender, [missionId])).map((mission) => mission.request);
  if (request === undefined) throw new Problem('not_found', `There is no mission ${missionId}.`);
  return request;
}
