import { isDeepStrictEqual } from 'node:util';
import { type Selectable, sql } from 'kysely';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { storable } from '../../domain/base/text.ts';
import { actorOf, type Caller } from '../../domain/identity/identity.ts';
import {
  type Document,
  DocumentDetails,
  DocumentId,
  DocumentSettings,
  type DocumentSummary,
  type Language,
  MAX_DOCUMENT_BYTES,
  type StoredDocument,
  type Upload,
} from '../../domain/knowledge/document.ts';
import { Readers } from '../files/readers.ts';
import type { Database } from '../store/db/database.ts';
import { recordChanges } from '../store/queries/changes.ts';
import { tooLarge } from './outline.ts';
import type { ParsedDocument } from './parse.ts';
import { placeRows, toPlaces } from './places.ts';
import { addPassages, removePassages } from './postings.ts';
import { type Meaning, Searcher } from './searcher.ts';
import { type DocumentDatabase, type DocumentTables, hiddenFrom, writeCorpus } from './tables.ts';

const SUMMARY = [
  'id',
  'title',
  'url',
  'readers',
  'format',
  'pages',
  'warnings',
  'documents.passages',
  'updated_at',
] as const;
const UploadFields = DocumentDetails.extend({ id: DocumentId });

/** A tenant's documents. Reads take the caller, and show only what its `readers` allow. */
export class Documents {
  readonly searcher: Searcher;
  readonly #db: DocumentDatabase;
  readonly #parsers: Readers<Upload, ParsedDocument>;
  readonly #language: Language;

  /** Only uploads depend on the settings. */
  constructor(db: Database, settings = DocumentSettings.parse({}), meaning?: Meaning) {
    this.#db = db.withTables<DocumentTables>();
    this.searcher = new Searcher(this.#db, meaning);
    this.#parsers = new Readers({
      module: 'services/docsvc/parse.js',
      name: 'parseUpload',
      timeout: settings.parseTimeout,
      memoryMiB: settings.parseMemoryMiB,
      advice: { time: 'documents.parseTimeout', memory: 'documents.parseMemoryMiB' },
    });
    this.#language = settings.language;
  }

  stop(): void {
    this.#parsers.stop();
  }

  /**
   * Adds or replaces a document. A search sees the old one or the new one, never a part of either. A `writer`
   * may replace only what they may read.
   */
  async put(tenant: string, upload: Upload, writer?: Caller): Promise<StoredDocument> {
    const fields = UploadFields.safeParse(upload);
    if (!fields.success) throw Problem.invalid(fieldErrors(fields.error));
    if (upload.bytes.length > MAX_DOCUMENT_BYTES) throw tooLarge(`${MAX_DOCUMENT_BYTES / 2 ** 20} MiB`);
    const { id, url } = fields.data;
    const { passages, ...parsed } = await this.#parsers.read(upload);

    return writeCorpus(this.#db, tenant, async (tx, corpus) => {
      if (await isHidden(tx, corpus, id, writer)) {
        throw new Problem('forbidden', `There is a document "${id}" that you may not read, so you may not replace it.`);
      }
      const replaced = await removeDocument(tx, corpus, id);
      if (replaced && upload.replace === false) throw new Problem('conflict', `There is already a document "${id}".`);
      const readers = upload.readers ?? replaced?.readers ?? [];
      const row = await tx
        .insertInto('documents')
        .values({ ...parsed, corpus, id, url, readers, language: this.#language, passages: passages.length })
        .returning(['key', ...SUMMARY])
        .executeTakeFirstOrThrow();
      await addPassages(tx, corpus, row.key, passages, this.#language);
      await recordReaders(tx, tenant, writer, id, replaced?.readers ?? [], readers);
      return { replaced: replaced !== undefined, ...toSummary(row) };
    });
  }

  /** Changes who may read a document that the caller may read. Undefined if there is none. */
  async setReaders(caller: Caller, id: string, readers: string[]): Promise<DocumentSummary | undefined> {
    const fields = UploadFields.safeParse({ id, readers });
    if (!fields.success) throw Problem.invalid(fieldErrors(fields.error));
    return writeCorpus(this.#db, caller.tenant, async (tx, corpus) => {
      const row = await tx
        .selectFrom('documents')
        .select(['key', ...SUMMARY])
        .where((eb) => eb.and({ corpus, id }))
        .where(sql<boolean>`not ${hiddenFrom(caller)}`)
        .executeTakeFirst();
      if (!row) return undefined;
      await tx.updateTable('documents').set({ readers }).where('key', '=', row.key).execute();
      await recordReaders(tx, caller.tenant, caller, id, row.readers, readers);
      return toSummary({ ...row, readers });
    });
  }

  /** Whether there was such a document, that the `writer` may read. */
  async remove(tenant: string, id: string, writer?: Caller): Promise<boolean> {
    if (!DocumentId.safeParse(id).success) return false;
    return writeCorpus(this.#db, tenant, async (tx, corpus) => {
      const removed = !(await isHidden(tx, corpus, id, writer)) && (await removeDocument(tx, corpus, id));
      if (removed)
        await recordChanges(tx, tenant, writer && actorOf(writer), [{ kind: 'document.removed', target: id }]);
      return Boolean(removed);
    });
  }

  async get(caller: Caller, id: string): Promise<Document | undefined> {
    if (!DocumentId.safeParse(id).success) return undefined;
    const row = await this.#visibleTo(caller)
      .select(['text', placeRows.as('places')])
      .where('id', '=', id)
      .executeTakeFirst();
    return row && { ...toSummary(row), text: row.text, places: toPlaces(row.places, row.url) };
  }

  /** `q` is a part of the id or the title, in any case. */
  async list(
    caller: Caller,
    { limit, cursor = '', q = '' }: PageQuery & { q?: string },
  ): Promise<Page<DocumentSummary>> {
    const rows = await this.#visibleTo(caller)
      .where('id', '>', cursor)
      .where(sql<boolean>`strpos(lower(id || ' ' || title), lower(${storable(q)})) > 0`)
      .orderBy('id')
      .limit(limit + 1)
      .execute();
    return toPage(rows.map(toSummary), limit, ({ id }) => id);
  }

  #visibleTo(caller: Caller) {
    return this.#db
      .selectFrom('documents')
      .select(SUMMARY)
      .where('corpus', '=', this.#db.selectFrom('corpora').select('key').where('tenant', '=', caller.tenant))
      .where(sql<boolean>`not ${hiddenFrom(caller)}`);
  }
}

async function recordReaders(
  tx: DocumentDatabase,
  tenant: string,
  writer: Caller | undefined,
  id: string,
  before: string[],
  readers: string[],
) {
  if (isDeepStrictEqual(new Set(before), new Set(readers))) return;
  const change = { kind: 'document.readers', target: id, details: { readers, before } } as const;
  await recordChanges(tx, tenant, writer && actorOf(writer), [change]);
}

async function isHidden(tx: DocumentDatabase, corpus: number, id: string, caller: Caller | undefined) {
  if (!caller) return false;
  const hidden = tx
    .selectFrom('documents')
    .select('key')
    .where((eb) => eb.and({ corpus, id }))
    .where(hiddenFrom(caller));
  return (await hidden.executeTakeFirst()) !== undefined;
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

type SummaryRow = Omit<Selectable<DocumentTables['documents']>, 'key' | 'corpus' | 'language' | 'text'>;

function toSummary(row: SummaryRow): DocumentSummary {
  const { id, title, readers, format, passages, warnings } = row;
  const [url, pages] = [row.url ?? undefined, row.pages ?? undefined];
  return { id, title, url, readers, format, pages, passages, warnings, updatedAt: row.updated_at.toISOString() };
}
