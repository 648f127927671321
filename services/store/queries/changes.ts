/** The audit log of changes that belong to no mission. */
import { type Kysely, sql } from 'kysely';
import type { AuditRecord, Change } from '../../../domain/audit/record.ts';
import { clock } from '../../../domain/base/clock.ts';
import { inPieces, type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import type { Actor } from '../../../domain/identity/identity.ts';
import type { Database } from '../db/database.ts';
import { before } from '../db/visibility.ts';

export interface ChangeRow {
  at: Date;
  kind: string;
  body: string;
}

/** Call it in the transaction that makes the changes. Without an actor, they came from the configuration or from Godwit. */
export async function recordChanges<Schema>(
  tx: Kysely<Schema>,
  tenant: string,
  actor: Partial<Actor> | undefined,
  changes: Change[],
): Promise<void> {
  const { by, via } = actor ?? {};
  const rows = changes.map(({ kind, target, details }) => ({
    kind,
    body: JSON.stringify({ by, via, target, details }),
  }));
  for (const piece of inPieces(rows, ({ body }) => body.length)) {
    await sql`
      insert into changes (tenant, at, kind, body)
      select ${tenant}, ${clock.iso()}, kind, body
      from unnest(${piece.map(({ kind }) => kind)}::text[], ${piece.map(({ body }) => body)}::text[]) as given (kind, body)`.execute(
      tx,
    );
  }
}

/** Newest first. */
export async function readChanges(db: Database, tenant: string, query: PageQuery): Promise<Page<AuditRecord>> {
  const { rows } = await sql<ChangeRow & { position: string }>`
    select position, at, kind, body from changes where tenant = ${tenant} and ${before('changes', query.cursor)}
    order by position desc limit ${query.limit + 1}`.execute(db);
  const { items, nextCursor } = toPage(rows, query.limit, ({ position }) => position);
  return { items: items.map(recordOfChange), nextCursor };
}

export function recordOfChange({ at, kind, body }: ChangeRow): AuditRecord {
  return { at: at.toISOString(), kind, details: {}, ...JSON.parse(body) };
}
