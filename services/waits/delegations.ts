import { randomUUID } from 'node:crypto';
import { type Selectable, type SqlBool, sql } from 'kysely';
import type { ChangeKind } from '../../domain/audit/record.ts';
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller, hasRole, type SignedIn } from '../../domain/identity/identity.ts';
import { type Calendar, DEFAULT_CALENDAR, timeAfter } from '../../domain/waits/calendar.ts';
import {
  type Delegation,
  type DelegationFilter,
  type DelegationRequest,
  MAX_DELEGATION_DAYS,
  MAX_DELEGATIONS,
} from '../../domain/waits/delegation.ts';
import { resolveOwners } from '../identity/identify.ts';
import { type Database, transaction } from '../store/db/database.ts';
import type { Tables } from '../store/db/tables.ts';
import { before } from '../store/db/visibility.ts';
import { recordChanges } from '../store/queries/changes.ts';

/** Lets `to` decide the owner's waits for a period, and returns the delegation. */
export function createDelegation(
  db: Database,
  caller: SignedIn,
  request: DelegationRequest,
  calendar: Calendar = DEFAULT_CALENDAR,
): Promise<Delegation> {
  const { tenant } = caller;
  return transaction(db, async (tx) => {
    const owner = request.owner === undefined ? caller.subject : await findSubject(tx, caller, 'owner', request.owner);
    if (owner !== caller.subject && !hasRole(caller, 'admin'))
      throw new Problem('forbidden', "Only an admin may delegate someone else's waits.");
    const delegate = await findSubject(tx, caller, 'to', request.to);
    if (delegate === owner) throw invalid('to', 'must be someone other than the owner');
    const period = periodOf(request, calendar);

    await sql`select pg_advisory_xact_lock(hashtextextended(${`delegations:${tenant}`}, 0))`.execute(tx);
    await assertRoom(tx, tenant, 'owner', owner);
    await assertRoom(tx, tenant, 'delegate', delegate);
    const signedInAs = owner === caller.subject ? caller.keyRoles : [];
    const row = await tx
      .insertInto('delegations')
      .values({
        ...{ id: randomUUID(), tenant, owner, delegate, ...period },
        provided_roles: sql`array(select unnest(${signedInAs}::text[]) except select unnest(key_roles(${tenant}, ${owner})))`,
        created_by: caller.subject,
        created_at: new Date(clock.now()),
      })
      .returningAll()
      .executeTakeFirstOrThrow();
    return recorded(tx, caller, 'delegation.created', toDelegation(row));
  });
}

/** Ends a delegation at once, for its owner, its delegate or an admin. Returns it as it was. */
export function deleteDelegation(db: Database, caller: Caller, id: string): Promise<Delegation> {
  return transaction(db, async (tx) => {
    const row = await tx
      .deleteFrom('delegations')
      .where('id', '=', id)
      .where(current(caller, hasRole(caller, 'admin')))
      .returningAll()
      .executeTakeFirst();
    if (!row) throw new Problem('not_found', `There is no delegation ${id} that you may end.`);
    return recorded(tx, caller, 'delegation.ended', toDelegation(row));
  });
}

/** Those in force and those to come, newest first. Staff see everyone's. */
export async function listDelegations(
  db: Database,
  caller: Caller,
  { mine, limit, cursor }: DelegationFilter & PageQuery,
): Promise<Page<Delegation>> {
  const rows = await db
    .selectFrom('delegations')
    .selectAll()
    .where(current(caller, !mine && hasRole(caller, 'admin', 'operator')))
    .where(before('delegations', cursor))
    .orderBy('position', 'desc')
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(rows, limit, ({ position }) => position);
  return { items: items.map(toDelegation), nextCursor };
}

export async function pruneDelegations(db: Database): Promise<void> {
  await db.deleteFrom('delegations').where('ends_at', '<=', new Date(clock.now())).execute();
}

async function recorded(tx: Database, caller: Caller, kind: ChangeKind, delegation: Delegation): Promise<Delegation> {
  const { id, owner, to, from, until } = delegation;
  await recordChanges(tx, caller.tenant, actorOf(caller), [{ kind, target: id, details: { owner, to, from, until } }]);
  return delegation;
}

function current({ tenant, subject }: Caller, everyones: boolean) {
  return sql<SqlBool>`(tenant = ${tenant} and ends_at > ${clock.iso()}
    and ${everyones ? sql`true` : sql`${subject} in (owner, delegate)`})`;
}

async function findSubject(tx: Database, caller: Caller, field: string, name: string): Promise<string> {
  const { owners, missing } = await resolveOwners(tx, caller, [`user:${name}`]);
  if (!owners[0]) throw invalid(field, missing.join(' '));
  return owners[0].slice('user:'.length);
}

function periodOf({ from, until }: DelegationRequest, calendar: Calendar) {
  const now = clock.now();
  // Never in the past, since a delegate may read the waits that were settled during the period.
  const start = Math.max(from === undefined ? now : timeAfter(now, from, calendar), now);
  const end = timeAfter(start, until, calendar);
  if (end <= start) throw invalid('until', end <= now ? 'must be in the future' : 'must be after from');
  if (end - start > toMs(`${MAX_DELEGATION_DAYS}d`))
    throw invalid('until', `must be at most ${MAX_DELEGATION_DAYS} days after the start`);
  return { starts_at: new Date(start), ends_at: new Date(end) };
}

async function assertRoom(tx: Database, tenant: string, part: 'owner' | 'delegate', subject: string): Promise<void> {
  const held = await tx
    .selectFrom('delegations')
    .select('id')
    .where((eb) => eb.and({ tenant, [part]: subject }))
    .where('ends_at', '>', new Date(clock.now()))
    .execute();
  if (held.length < MAX_DELEGATIONS) return;
  throw new Problem('conflict', `${subject} is the ${part} of ${MAX_DELEGATIONS} delegations already. End one first.`);
}

function toDelegation(row: Selectable<Tables['delegations']>): Delegation {
  return {
    id: row.id,
    owner: row.owner,
    to: row.delegate,
    from: row.starts_at.toISOString(),
    until: row.ends_at.toISOString(),
    active: row.starts_at.getTime() <= clock.now(),
    createdBy: row.created_by,
    createdAt: row.created_at.toISOString(),
  };
}

function invalid(field: string, message: string): Problem {
  return Problem.invalid([{ field, message }]);
}
