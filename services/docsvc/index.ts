import { type Selectable, sql } from 'kysely';
import {
  type Document,
  DocumentDetails,
  DocumentId,
  type DocumentSummary,
  type SearchHit,
  type SearchQuery,
  type Upload,
} from '../../domain/document.ts';
import type { Caller } from '../../domain/identity.ts';
import { type Page, type PageQuery, toPage } from '../../domain/page.ts';
import { fieldErrors, Problem } from '../../domain/problem.ts';
import { type Database, transaction } from '../store/database.ts';
import { parseUpload } from './parse.ts';
import { addPassages, removePassages } from './postings.ts';
import { search } from './search.ts';
import { type DocumentDatabase, type DocumentTables, hiddenFrom } from './tables.ts';

export { MAX_DOCUMENT_BYTES } from './parse.ts';

const SUMMARY = ['id', 'title', 'url', 'readers', 'format', 'documents.passages', 'updated_at'] as const;
const UploadFields = DocumentDetails.extend({ id: DocumentId });

/** A tenant's documents. Reads take the caller, and show only what its `readers` allow. */
export class Documents {
  readonly #db: DocumentDatabase;

  constructor(db: Database) {
    this.#db = db.withTables<DocumentTables>();
  }

  /** Adds or replaces a document. A search sees the old one or the new one, never a part of either. */
  async put(tenant: string, upload: Upload): Promise<DocumentSummary> {
    const fields = UploadFields.safeParse(upload);
    if (!fields.success) throw Problem.invalid(fieldErrors(fields.error));
    const parsed = parseUpload(upload);
    const { id, url } = fields.data;
    const { title, format, text, passages } = parsed;

    return this.#write(tenant, async (tx, corpus) => {
      const replaced = await removeDocument(tx, corpus, id);
      const readers = upload.readers ?? replaced?.readers ?? [];
      const row = await tx
        .insertInto('documents')
        .values({ corpus, id, title, url, readers, format, text, passages: passages.length })
        .returning(['key', ...SUMMARY])
        .executeTakeFirstOrThrow();
      await addPassages(tx, corpus, row.key, parsed);
      return toSummary(row);
    });
  }

  /** Whether there was such a document. */
  async remove(tenant: string, id: string): Promise<boolean> {
    if (!DocumentId.safeParse(id).success) return false;
    return this.#write(tenant, async (tx, corpus) => (await removeDocument(tx, corpus, id)) !== undefined);
  }

  async get(caller: Caller, id: string): Promise<Document | undefined> {
    if (!DocumentId.safeParse(id).success) return undefined;
    const row = await this.#visibleTo(caller).select('text').where('id', '=', id).executeTakeFirst();
    return row && { ...toSummary(row), text: row.text };
  }

  async list(caller: Caller, { limit, cursor = '' }: PageQuery): Promise<Page<DocumentSummary>> {
    const rows = await this.#visibleTo(caller)
      .where('id', '>', cursor)
      .orderBy('id')
      .limit(limit + 1)
      .execute();
    return toPage(rows.map(toSummary), limit, ({ id }) => id);
  }

  /** Passages, best first. */
  search(caller: Caller, query: SearchQuery): Promise<SearchHit[]> {
    return search(this.#db, caller, query);
  }

  #visibleTo(caller: Caller) {
    return this.#db
      .selectFrom('documents')
      .select(SUMMARY)
      .where('corpus', '=', this.#db.selectFrom('corpora').select('key').where('tenant', '=', caller.tenant))
      .where(sql<boolean>`not ${hiddenFrom(caller)}`);
  }

  /** A tenant's writes take turns, on its row in `corpora`. Reads never wait. */
  #write<Result>(tenant: string, work: (tx: DocumentDatabase, corpus: number) => Promise<Result>) {
    return transaction(this.#db, async (tx) => {
      const { key } = await tx
        .insertInto('corpora')
        .values({ tenant })
        .onConflict((conflict) => conflict.column('tenant').doUpdateSet({ tenant }))
        .returning('key')
        .executeTakeFirstOrThrow();
      return work(tx, key);
    });
  }
}

async function removeDocument(tx: DocumentDatabase, corpus: number, id: string) {
  const row = await tx
    .selectFrom('documents')
    .select(['key', 'readers'])
    .where('corpus', '=', corpus)
    .where('id', '=', id)
    .executeTakeFirst();
  if (!row) return undefined;
  await removePassages(tx, corpus, row.key);
  await tx.deleteFrom('documents').where('key', '=', row.key).execute();
  return row;
}

function toSummary(row: Omit<Selectable<DocumentTables['documents']>, 'key' | 'corpus' | 'text'>): DocumentSummary {
  const { id, title, url, readers, format, passages, updated_at } = row;
  return { id, title, url: url ?? undefined, readers, format, passages, updatedAt: updated_at.toISOString() };
}
