import { clock } from '../../domain/base/clock.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import type { Entry } from '../../domain/ledger/entry.ts';
import { playsRole } from '../../domain/ledger/kinds.ts';
import { outline } from '../../domain/ledger/outline.ts';
import { hasEnded, isMoving } from '../../domain/mission/mission.ts';
import { Prose, type ProseView } from '../../domain/view/prose.ts';
import { type Standing, standingOf } from '../../domain/view/standing.ts';
import { type StepView, viewOfStep } from '../../domain/view/steps.ts';
import { readByKey } from '../../services/store/ledger/read.ts';
import { withDelegators } from '../../services/store/queries/delegators.ts';
import { getMission, getMissionRow } from '../../services/store/queries/missions.ts';
import { withBars } from '../../services/waits/bars.ts';
import { KEEP_ALIVE_MS } from '../http/event-stream.ts';
import type { Services } from '../services.ts';
import { EventPages } from './event-pages.ts';
import { followLedger } from './follow-ledger.ts';
import { type TextMark, textMarkOf } from './text-events.ts';

export type ViewEvent =
  | ProseView
  | StepView
  /** With `resting`, its waits are all that it will ask for now, and the reader has seen everything up to `seq`. */
  | { kind: 'standing'; standing: Standing; resting: boolean; seq: number }
  /** `said`: the ending's text was the last block of text. */
  | { kind: 'end'; standing: Standing & Required<Pick<Standing, 'ending'>>; said: boolean };

/** Parallel waits open one by one. A mission that is still busy this long after its newest has opened the rest. */
const GATHER_MS = 2000;

/**
 * The one view that every protocol renders. Text and calls are folded from the ledger. Waits are read as they stand,
 * since a child's are in the child's ledger, and whose they are depends on the reader.
 */
export class MissionViews {
  readonly #services: Services;
  readonly #pages: EventPages<{ mark?: TextMark; step?: StepView; moves: boolean }>;

  constructor(services: Services) {
    const { db } = services;
    this.#services = services;
    this.#pages = new EventPages(db, async (entry, missionId) => {
      const [start] = entry.kind === 'joined' ? await readByKey(db, missionId, [entry.of], outline) : [];
      const moves = playsRole(entry, 'wait') || playsRole(entry, 'mission') || entry.kind === 'failure';
      return { mark: proseMarkOf(entry), step: viewOfStep(missionId, entry, start), moves };
    });
  }

  /** Throws `not_found` unless the caller may see the mission. */
  async read(caller: Caller, id: string): Promise<Standing> {
    const { db, publicUrl } = this.#services;
    const mission = await getMission(db, caller, id);
    const waits = [];
    for (const wait of mission.waits) waits.push(await withBars(db, wait));
    const reader = waits.length > 0 ? await withDelegators(db, caller) : caller;
    return standingOf({ ...mission, waits }, { reader, now: clock.now(), publicUrl: publicUrl() });
  }

  /** What follows the entry `after`, or by default the present. It ends with `end`, unless the reader hangs up. */
  async *follow(caller: Caller, id: string, hungUp: AbortSignal, after?: number): AsyncGenerator<ViewEvent> {
    const { db } = this.#services;
    const row = await getMissionRow(db, caller, id);
    const prose = new Prose();
    const read = () => this.read(caller, id);
    let [dueAt, shown] = [0, ''];

    async function* caughtUp(seq: number): AsyncGenerator<ViewEvent> {
      if (Date.now() < dueAt) return;
      const standing = await read();
      // A standing is shown only after the entries that led to it.
      if ((await getMissionRow(db, caller, id)).head !== seq) return;
      const { status, text, waits } = standing;
      const gathered =
        waits.length > 0 && waits.every(({ openedAt }) => clock.now() - Date.parse(openedAt) > GATHER_MS);
      const resting = !isMoving(status) || (gathered && !prose.isMidText);
      dueAt = Date.now() + (waits.length > 0 && !resting ? GATHER_MS / 2 : KEEP_ALIVE_MS);
      const now = JSON.stringify([status, text, waits, resting]);
      if (now === shown) return;
      shown = now;
      if (!isMoving(status)) yield* prose.close();
      yield { kind: 'standing', standing, resting, seq };
    }

    const from = after ?? row.head;
    if (!hasEnded(row.status) || from < row.head) {
      yield* followLedger(this.#services, {
        ...{ pages: this.#pages, id, row, after: from, hungUp, caughtUp },
        *render(event): Generator<ViewEvent> {
          if (event.kind !== 'entry') return yield* prose.take(event);
          if (event.mark && !event.mark.claims) yield* prose.recorded(event.mark.step);
          if (event.step) yield event.step;
          if (event.moves) dueAt = 0;
        },
        pauseMs: () => Math.max(dueAt - Date.now(), 50),
      });
    }
    yield* prose.close();
    if (hungUp.aborted) return;
    const { ending, ...standing } = await read();
    if (ending) yield { kind: 'end', standing: { ...standing, ending }, said: prose.hasSaid(ending.text) };
  }
}

/** Structured output is for the agent's code, which may yet check or redact it. */
function proseMarkOf(entry: Entry): TextMark | undefined {
  return entry.kind === 'turn' && entry.input.format ? { step: entry.step, text: '' } : textMarkOf(entry);
}
