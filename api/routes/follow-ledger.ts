import { hasEnded, type MissionRow } from '../../domain/mission/mission.ts';
import type { TextEvent } from '../../domain/models/turn.ts';
import { isErased } from '../../services/store/queries/tombstones.ts';
import { KEEP_ALIVE_MS } from '../http/event-stream.ts';
import type { Services } from '../services.ts';
import type { EventPages, Paged } from './event-pages.ts';
import { TextEvents } from './text-events.ts';

export interface Following<Shaped extends Pick<Paged, 'mark'>, Sent> {
  pages: EventPages<Shaped>;
  id: string;
  /** As it was when the reader came. */
  row: MissionRow;
  after: number;
  hungUp: AbortSignal;
  /** What to send for an entry or for text. The entry's page is held until all of it has been taken. */
  render(event: (Paged & Shaped) | TextEvent): Iterable<Sent>;
  /** What to send each time that the reader has caught up. */
  caughtUp(cursor: number): AsyncIterable<Sent> | Iterable<Sent>;
  /** The longest time until `caughtUp` is asked again. */
  pauseMs?(): number;
}

/** A mission's entries and model text in order, until it ends or is erased, or the reader hangs up. */
export async function* followLedger<Shaped extends Pick<Paged, 'mark'>, Sent>(
  { db, heads, texts }: Services,
  { pages, id, row, after, hungUp, render, caughtUp, pauseMs = () => KEEP_ALIVE_MS }: Following<Shaped, Sent>,
): AsyncGenerator<Sent> {
  const callsInFlight = row.status === 'running' && row.estimated.modelCalls > 0;
  const text = new TextEvents({ resumed: after > 0, callsInFlight });
  let cursor = after;
  const unwatch = hasEnded(row.status) ? undefined : texts.watch(id);
  try {
    while (!hungUp.aborted) {
      const before = cursor;
      const { more, ended } = yield* nextPage();
      if (ended) return;
      if (more) continue;
      if (cursor === before && (await isErased(db, id))) return;
      yield* caughtUp(cursor);
      const due = heads.until(id, ({ head }) => head !== cursor, pauseMs(), hungUp);
      if (text.expectsText) yield* textUntil(due);
      await due;
    }
  } finally {
    unwatch?.();
  }

  async function* textUntil(due: Promise<void>) {
    for (;;) {
      const chunks = await texts.next({ missionId: id, ...text.wanted }, due);
      if (!chunks) return;
      // The turn's entry follows its last chunk.
      heads.pollSoon();
      for (const event of text.from(chunks)) yield* render(event);
    }
  }

  /** A function of its own, so that an idle stream holds no page. */
  async function* nextPage() {
    const { page, release } = pages.take(id, cursor, hasEnded(row.status));
    try {
      const { events, more } = await page;
      for (const entry of events) {
        for (const event of text.before(entry.mark)) yield* render(event);
        yield* render(entry);
        cursor = entry.seq;
      }
      return { more, ended: events.at(-1)?.ended };
    } finally {
      release();
    }
  }
}
