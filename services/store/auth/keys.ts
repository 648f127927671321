import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import type { ChangeKind } from '../../../domain/audit/record.ts';
import { clock } from '../../../domain/base/clock.ts';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import { Problem } from '../../../domain/base/problem.ts';
import type { Actor } from '../../../domain/identity/identity.ts';
import type { Key, KeyRequest, NewKey } from '../../../domain/identity/key.ts';
import { DEFAULT_CALENDAR, timeAfter } from '../../../domain/waits/calendar.ts';
import { type Database, transaction } from '../db/database.ts';
import type { Tables } from '../db/tables.ts';
import { recordChanges } from '../queries/changes.ts';

type Row = Selectable<Tables['keys']>;

/** A key's use is noted this often at most, so that a busy key costs no write for each request. */
const NOTE_USE_MS = 60_000;

export const UNEXPIRED = sql<boolean>`(valid_until is null or valid_until > now())`;

export function generateKey(): string {
  return `gw_${randomBytes(32).toString('base64url')}`;
}

export function isKeyShaped(text: string): boolean {
  return /^gw_[\w-]{43}$/.test(text);
}

/** A key is 256 random bits, so a fast hash protects it as well as a slow one would. */
export function hashKey(key: string): string {
  return createHash('sha256').update(key).digest('hex');
}

export function createKey(db: Database, actor: Actor, request: KeyRequest & { tenant: string }): Promise<NewKey> {
  const { tenant, subject, roles, expiresAt } = request;
  const expiry = expiresAt === undefined ? null : new Date(timeAfter(clock.now(), expiresAt, DEFAULT_CALENDAR));
  if (expiry && expiry.getTime() <= clock.now())
    throw Problem.invalid([{ field: 'expiresAt', message: 'must be in the future' }]);
  const key = generateKey();
  return transaction(db, async (tx) => {
    const values = { id: randomUUID(), tenant, subject, roles, hash: hashKey(key), valid_until: expiry };
    const row = await tx.insertInto('keys').values(values).returningAll().executeTakeFirstOrThrow();
    return { key, ...(await recorded(tx, actor, 'key.created', row)) };
  });
}

/** Gives a key a new secret, and the old one stops working. */
export function renewKey(db: Database, actor: Actor, id: string): Promise<NewKey> {
  const key = generateKey();
  return transaction(db, async (tx) => {
    const renew = tx.updateTable('keys').set({ hash: hashKey(key) });
    const row = await renew.where('id', '=', id).returningAll().executeTakeFirst();
    if (!row) throw new Problem('not_found', `The key ${id} has been revoked.`);
    return { key, ...(await recorded(tx, actor, 'key.renewed', row)) };
  });
}

export function revokeKey(db: Database, actor: Actor, tenant: string, id: string): Promise<void> {
  return transaction(db, async (tx) => {
    const revoke = tx.deleteFrom('keys').where((eb) => eb.and({ tenant, id }));
    const row = await revoke.returningAll().executeTakeFirst();
    if (!row) throw new Problem('not_found', `There is no key ${id}.`);
    await recorded(tx, actor, 'key.revoked', row);
  });
}

/** Finds the key of a request, and notes its use. Throws `unauthenticated` if it has expired. */
export async function useKey(db: Database, by: { id: string } | { hash: string }): Promise<Key | undefined> {
  const row = await db
    .selectFrom('keys')
    .selectAll()
    .where((eb) => eb.and(by))
    .executeTakeFirst();
  if (!row) return undefined;
  const { id, valid_until, last_used_at } = row;
  if (valid_until && valid_until.getTime() <= clock.now())
    throw new Problem('unauthenticated', `This key expired at ${valid_until.toISOString()}.`);
  if (clock.now() - (last_used_at?.getTime() ?? 0) > NOTE_USE_MS) {
    const note = db.updateTable('keys').set({ last_used_at: new Date(clock.now()) });
    // Reads go on while the database takes no writes.
    await note
      .where('id', '=', id)
      .execute()
      .catch(() => {});
  }
  return toKey(row);
}

export async function hasKeys(db: Database): Promise<boolean> {
  return (await db.selectFrom('keys').select('id').where(UNEXPIRED).limit(1).execute()).length > 0;
}

export async function listKeys(db: Database, tenant: string, { limit, cursor = '' }: PageQuery): Promise<Page<Key>> {
  const rows = await db
    .selectFrom('keys')
    .selectAll()
    .where('tenant', '=', tenant)
    .where('id', '>', cursor)
    .orderBy('id')
    .limit(limit + 1)
    .execute();
  return toPage(rows.map(toKey), limit, (key) => key.id);
}

async function recorded(tx: Database, actor: Actor, kind: ChangeKind, row: Row): Promise<Key> {
  const key = toKey(row);
  const { id, tenant, subject, roles, expiresAt } = key;
  await recordChanges(tx, tenant, actor, [{ kind, target: id, details: { subject, roles, expiresAt } }]);
  return key;
}

function toKey({ id, tenant, subject, roles, created_at, valid_until, last_used_at }: Row): Key {
  const [expiresAt, lastUsedAt] = [valid_until?.toISOString(), last_used_at?.toISOString()];
  return { id, tenant, subject, roles, createdAt: created_at.toISOString(), expiresAt, lastUsedAt };
}
