import type { Agent } from '../../agents/agent.ts';
import type { Run } from '../../agents/runner/run.ts';
import { Runner } from '../../agents/runner/runner.ts';
import { footprint } from '../../domain/base/size.ts';
import { MissionState } from '../../domain/ledger/mission-state.ts';
import type { MissionRow } from '../../domain/mission/mission.ts';
import type { Block } from '../../domain/waits/block.ts';
import { readPage, type Slice } from '../../services/store/ledger/read.ts';
import { type Engine, entriesOf, withDbRetry } from '../engine.ts';
import type { Pins } from './pins.ts';
import { Recent } from './recent.ts';
import { Undelivered } from './undelivered.ts';

/** A mission at one position of its ledger. Valid only until the function that was given it returns. */
export interface Snapshot extends Pins, MissionRow {
  state: MissionState;
  /** Absent unless `state.mayRun`, and when the agent's code has a `fault`. */
  run: Run | undefined;
  fault: Block | undefined;
  /** When the read began. The snapshot includes everything committed before that. */
  readAt: number;
}

/**
 * What the entries read so far add up to: the mission's state, and its agent's run. It never writes. `LiveMission` feeds
 * it, makes one call at a time, and starts a new one when the mission is migrated or its ledger is shorter.
 */
export class Replica {
  missionRow: MissionRow;
  readAt: number;
  readonly state: MissionState;
  readonly recent = new Recent();

  readonly #pins: Pins;
  readonly #undelivered = new Undelivered();
  #runner: Runner | undefined;
  /** The snapshot with every entry delivered to the agent. The next entry clears it. */
  #replayed: Snapshot | undefined;

  constructor(pins: Pins, missionRow: MissionRow, readAt: number) {
    this.#pins = pins;
    this.missionRow = missionRow;
    this.readAt = readAt;
    this.state = new MissionState(pins.id);
  }

  /** An estimate of the heap that its entries take. */
  get bytes(): number {
    return Math.max(this.#undelivered.bytes, this.recent.bytes);
  }

  get runsInHost(): boolean {
    return Boolean(this.#runner?.run?.remote);
  }

  absorb({ entries, missionRow }: Slice, readAt: number): void {
    for (const entry of entries) {
      this.state.apply(entry);
      const bytes = footprint(entry);
      this.#undelivered.add(entry, bytes);
      this.recent.add(entry, bytes);
    }
    this.missionRow = missionRow;
    this.readAt = readAt;
    this.#replayed = undefined;
  }

  /** With no `run`, since no agent code runs. */
  snapshot(): Snapshot {
    return this.#snapshotWith();
  }

  /** Runs the agent's code up to the last entry absorbed. */
  async replay(engine: Engine, agent: Agent | undefined): Promise<Snapshot> {
    if (this.#replayed) return this.#replayed;
    if (!this.state.mayRun || !(agent || this.state.undoing)) return this.snapshot();
    const { id, started, manifest } = this.#pins;
    this.#runner ??= new Runner({
      agent,
      manifest,
      missionId: id,
      started,
      read: (filter) => entriesOf(engine, id, filter),
      stallTimeoutMs: engine.settings.stallTimeoutMs,
    });
    const runner = this.#runner;
    const due = this.#undelivered.take();
    if (typeof due === 'number') await this.#deliverFrom(engine, due, runner);
    else await runner.deliver(due);
    if (runner.run?.remote && onlyWaits(runner.run, this.state)) await runner.rest();
    this.#replayed = this.#snapshotWith(runner.fault ? undefined : runner.run, runner.fault);
    return this.#replayed;
  }

  close(): void {
    this.#runner?.close();
  }

  async #deliverFrom(engine: Engine, position: number, runner: Runner): Promise<void> {
    const upTo = this.missionRow.head;
    for (let after = position; after < upTo; ) {
      const { entries } = await withDbRetry(engine, (db) => readPage(db, this.#pins.id, { after, upTo }));
      await runner.deliver(entries);
      after = runner.fault ? upTo : (entries.at(-1)?.seq ?? upTo);
    }
  }

  #snapshotWith(run?: Run, fault?: Block): Snapshot {
    // Several times faster than spreading both.
    return Object.assign({ state: this.state, run, fault, readAt: this.readAt }, this.#pins, this.missionRow);
  }
}

/** Whether each pending step waits for a person, a time or a child, so that the mission is about to suspend. */
function onlyWaits({ pending }: Run, { held }: MissionState): boolean {
  return pending.every(({ kind, ref }) => kind === 'joined' || held.has(ref.step));
}
