import { type SqlBool, sql } from 'kysely';
import { type Caller, hasRole } from '../../../domain/identity/identity.ts';
import { outline } from '../../../domain/ledger/outline.ts';
import type { MissionCandidate } from '../../../domain/threads/routing.ts';
import { outcomeText, textOf } from '../../../domain/threads/thread.ts';
import type { Decider } from '../../../domain/waits/delegation.ts';
import { mayDecide } from '../../../domain/waits/eligibility.ts';
import type { Wait } from '../../../domain/waits/wait.ts';
import type { Database } from '../db/database.ts';
import { missionVisibleTo, waitOwnedBy } from '../db/visibility.ts';
import { loadRows, selectSized } from '../ledger/bodies.ts';
import { findWaitsWithin, readWaits } from './waits.ts';

const MAX_OPEN = 50;
const MAX_ENDED = 10;
/** How long an ended mission stays a candidate for a message that names no thread. */
const RECENT = sql`interval '7 days'`;

/** The missions that a message could be about: those on its thread if it names one, or else the sender's. */
export async function findCandidates(
  db: Database,
  sender: Caller & Decider,
  threadId?: string,
): Promise<MissionCandidate[]> {
  // A child that is not detached counts as its topmost leader.
  const topLeader = sql<string>`coalesce(leaders[cardinality(leaders)], missions.id)`.as('id');
  const missions = db.selectFrom('missions').select(topLeader).where('missions.tenant', '=', sender.tenant);
  const inScope = threadId ? missions.where('thread_id', '=', threadId) : missions;
  const roots = inScope.where(sql<SqlBool>`leaders = '{}'`);
  const seen = threadId ? roots.where(missionVisibleTo(sender)) : roots.where('requester', '=', sender.subject);

  const open = await seen.where('ended_at', 'is', null).orderBy('position', 'desc').limit(MAX_OPEN).execute();
  const awaiting = await inScope
    .innerJoin('waits', 'waits.mission_id', 'missions.id')
    .where('waits.status', '=', 'open')
    .where(waitOwnedBy(sender))
    // Skip blocks: every operator owns them all, so they would crowd out the waits addressed to this sender.
    .$if(!threadId, (select) => select.where('waits.cause', 'is', null))
    .orderBy('waits.position', 'desc')
    .limit(MAX_OPEN)
    .execute();
  const ended = await seen
    .where(threadId ? sql<SqlBool>`ended_at is not null` : sql<SqlBool>`ended_at > now() - ${RECENT}`)
    .orderBy('ended_at', 'desc')
    .limit(MAX_ENDED)
    .execute();
  return readCandidates(db, sender, [...new Set([...open, ...awaiting, ...ended].map(({ id }) => id))]);
}

/** Keeps the order of `ids`. Omits a mission unless the sender may see it or owns one of its open waits. */
export async function readCandidates(
  db: Database,
  sender: Caller & Decider,
  ids: string[],
): Promise<MissionCandidate[]> {
  if (ids.length === 0) return [];
  const rows = await db
    .selectFrom('missions')
    .select(['id', 'thread_id', 'agent', 'status', 'requester', 'ended_at', missionVisibleTo(sender).as('visible')])
    .where('tenant', '=', sender.tenant)
    .where('id', 'in', ids)
    .orderBy(sql`array_position(${ids}::text[], id)`)
    .execute();
  const texts = await readTexts(
    db,
    rows.flatMap(({ id, visible }) => (visible ? id : [])),
  );
  const open = await findWaitsWithin(db, ids);
  const allWaits = new Map((await readWaits(db, open, outline)).map((wait) => [wait.id, wait]));

  return rows.flatMap(({ id: missionId, thread_id: threadId, agent, status, ...row }): MissionCandidate[] => {
    const mission = { missionId, threadId, agent, status };
    const waits = open.flatMap(({ within, id }) => (within === missionId && allWaits.get(id)) || []);
    if (!row.visible) {
      const owned = waits.filter((wait) => mayDecide(wait, sender));
      return owned[0]
        ? [{ ...mission, status: 'waiting', relation: 'owner', request: askedIn(owned[0]), waits: owned }]
        : [];
    }
    const [request = '', outcome = ''] = [texts.get(`started ${missionId}`), texts.get(`ended ${missionId}`)];
    const other = hasRole(sender, 'operator', 'admin') ? 'operator' : 'reader';
    const relation = row.requester === sender.subject ? 'requester' : other;
    const ended = row.ended_at ? { at: row.ended_at.toISOString(), outcome } : undefined;
    return [{ ...mission, relation, request, waits, ended }];
  });
}

/** Each mission's request and outcome as display text, under `started ID` and `ended ID`. */
async function readTexts(db: Database, ids: string[]): Promise<Map<string, string>> {
  const found = sql`
    select mission_id, seq, kind, at, body from missions join entries on mission_id = id and seq = any(array[1, head])
    where id = any(${ids}) and kind in ('started', 'ended')`;
  const texts = new Map<string, string>();
  await loadRows(db, await selectSized(db, found), (entry, { mission_id }) => {
    if (entry.kind === 'started') texts.set(`started ${mission_id}`, textOf(entry.input));
    if (entry.kind === 'ended') texts.set(`ended ${mission_id}`, outcomeText(entry));
  });
  return texts;
}

/** Text shown in place of the mission's request to someone who may see only the wait. */
export function askedIn({ call, reason }: Wait): string {
  return call ? `${call.tool} ${textOf(call.input)}` : reason;
}
