import type { Entry } from '../../domain/ledger/entry.ts';
import type { Database } from '../../services/store/db/database.ts';
import { readPage } from '../../services/store/ledger/read.ts';
import type { TextMark } from './text-events.ts';

/** An entry in the form that one kind of stream needs. */
export interface Paged {
  kind: 'entry';
  seq: number;
  ended: boolean;
  mark?: TextMark;
}

type Shape<Shaped> = (entry: Entry, missionId: string) => Promise<Shaped> | Shaped;

/** An entry that is larger has a page to itself, which all its readers then share wherever they began. */
const PAGE = { entries: 200, bytes: 32_000 };

/** The pages that event streams are reading or sending. Each is read, shaped and held once, however many want it. */
export class EventPages<Shaped extends Pick<Paged, 'mark'>> {
  readonly #db: Database;
  readonly #shape: Shape<Shaped>;
  readonly #shared = new Map<
    string,
    { page: Promise<{ events: (Paged & Shaped)[]; more: boolean }>; readers: number }
  >();

  constructor(db: Database, shape: Shape<Shaped>) {
    this.#db = db;
    this.#shape = shape;
  }

  /** Call `release` when done with the page. An ended mission has its own pages, since its scratch facts are gone. */
  take(missionId: string, after: number, ended: boolean) {
    const key = `${missionId} ${after} ${ended}`;
    const shared = this.#shared.get(key) ?? { page: this.#read(missionId, after), readers: 0 };
    this.#shared.set(key, shared);
    shared.readers++;
    return { page: shared.page, release: () => --shared.readers === 0 && this.#shared.delete(key) };
  }

  async #read(missionId: string, after: number) {
    const { entries, more } = await readPage(this.#db, missionId, { after }, PAGE.entries, PAGE.bytes);
    const events: (Paged & Shaped)[] = [];
    for (const entry of entries) {
      const shaped = await this.#shape(entry, missionId);
      events.push({ kind: 'entry', seq: entry.seq, ended: entry.kind === 'ended', ...shaped });
    }
    return { events, more };
  }
}
