import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../agents/agent.ts';
import { footprint } from '../../domain/base/size.ts';
import type { Draft, DraftOf } from '../../domain/ledger/entry.ts';
import type { OutcomeKind } from '../../domain/ledger/kinds.ts';
import type { CallInFlight } from '../../domain/mission/mission.ts';
import { appendRaise } from '../../services/missions/raise-budget.ts';
import type { Database } from '../../services/store/db/database.ts';
import { append, type NewMission } from '../../services/store/ledger/append.ts';
import type { ExpectedHead } from '../../services/store/ledger/insert.ts';
import { readTail, type Slice } from '../../services/store/ledger/read.ts';
import { openBlock } from '../advance/open-wait.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { enrichEntries } from './enrich-entries.ts';
import { logEntries } from './log-entries.ts';
import { type Pins, pin } from './pins.ts';
import type { Recent } from './recent.ts';
import { Replica, type Snapshot } from './replica.ts';

/** An entry to append, and for a spawn the child that begins in the same commit. */
export type DraftWithChild = Draft & { starts?: NewMission };

/** A write that also changes other missions. It must append to this mission's ledger too, unless its head has moved. */
export type FamilyWrite = (db: Database) => Promise<unknown>;
export type Decision = DraftWithChild[] | FamilyWrite;

/** `update` pauses between tries after the tenth, and fails the activity after the hundredth. */
const TRIES = { atOnce: 10, most: 100, pauseMs: 40 };

/** A worker's access to one mission's ledger. Its replica holds only committed entries, so it can be dropped at any time. */
export class LiveMission {
  /** `pins` and `agent` change only when the mission is migrated. */
  pins: Pins;
  agent: Agent | undefined;
  /** The highest head seen. A shorter ledger means a restored backup, and blocks the mission. */
  longest = 0;
  /** The heap that its models' conversations take. */
  conversationBytes = 0;
  /** The tool calls that this worker is making. Its pulse carries them, since most have no entry until they end. */
  readonly calling = new Set<CallInFlight>();
  /** Its agent has a `concurrency`, and the last `advance` found no seat for it. */
  unseated = false;
  /** The head at which it was last found to have a seat. */
  seatedAt: number | undefined;
  readonly engine: Engine;

  readonly #startedBytes: number;
  #queue: Promise<unknown> = Promise.resolve();
  #replica: Replica | undefined;
  #rewound = false;

  constructor(engine: Engine, pins: Pins) {
    this.engine = engine;
    this.pins = pins;
    this.agent = engine.deployment.agent(pins.manifest);
    this.#startedBytes = footprint(pins.started);
  }

  /** An estimate of the heap that it takes. */
  get bytes(): number {
    return this.#startedBytes + this.conversationBytes + (this.#replica?.bytes ?? 0);
  }

  get recent(): Recent | undefined {
    return this.#replica?.recent;
  }

  /** Reads what others have appended. No agent code runs, and the snapshot has no `run`. */
  catchUp(seenElsewhere = 0): Promise<Snapshot> {
    return this.#serialized(async () => {
      this.longest = Math.max(this.longest, seenElsewhere);
      return (await this.#catchUp()).snapshot();
    });
  }

  /** Like `catchUp`, but with no read if this replica was at that very head within `freshMs`. */
  reach(head: number, freshMs: number): Promise<Snapshot> {
    const replica = this.#replica;
    const isThere = replica?.missionRow.head === head && head >= this.longest && Date.now() - replica.readAt < freshMs;
    return isThere ? this.peek((snapshot) => snapshot) : this.catchUp(head);
  }

  /** Looks at the mission as it was last read. No agent code runs. */
  peek<Result>(look: (snapshot: Snapshot) => Result): Promise<Result> {
    return this.#serialized(async () => look((await this.#current()).snapshot()));
  }

  /** Runs the agent's code up to the last entry read, and then calls `look`. */
  replayAndRead<Result>(look: (snapshot: Snapshot) => Result): Promise<Result> {
    return this.#serialized(async () => look(await this.#replay()));
  }

  /**
   * Optimistic concurrency: appends what `decide` returns if the head has not moved, and otherwise asks it again. So
   * whatever `decide` checked still holds at the commit. Returns whether the ledger grew.
   */
  update(decide: (snapshot: Snapshot) => Decision | Promise<Decision>, { replay = true } = {}): Promise<boolean> {
    return this.#serialized(async () => {
      for (let tries = 1; tries <= TRIES.most; tries++) {
        const snapshot = replay ? await this.#replay() : (await this.#current()).snapshot();
        const decision = await decide(snapshot);
        if (typeof decision === 'function') {
          await withDbRetry(this.engine, decision);
          this.engine.committed();
          return (await this.#catchUp()).missionRow.head !== snapshot.head;
        }
        if (decision.length === 0) return false;
        if (await this.#append(decision, snapshot.head)) return true;
        if (tries < TRIES.atOnce) continue;
        await sleep(Math.random() * TRIES.pauseMs);
        await this.#catchUp();
      }
      throw new Error(`The ledger refused ${TRIES.most} appends in a row.`);
    });
  }

  /** Appends a step's outcome at any head. If the step already has an outcome, that one wins. */
  record(outcome: DraftOf<OutcomeKind>): Promise<boolean> {
    // A restored ledger may not have come as far as the step.
    if (this.#rewound) return this.update(({ run }) => (run?.request(outcome.step) ? [outcome] : []));
    return this.#serialized(async () => !this.#rewound && this.#append([outcome], { atLeast: this.longest }));
  }

  /** Cancels its run in a host, if it has one. A later use replays it from the start. */
  release(): Promise<void> {
    return this.#serialized(async () => {
      if (this.#replica?.runsInHost) this.#discard();
    });
  }

  #discard(): void {
    this.#replica?.close();
    this.#replica = undefined;
  }

  async #append(decided: DraftWithChild[], expectedHead: ExpectedHead): Promise<boolean> {
    const { id, sharesBudget, started } = this.pins;
    const drafts = await enrichEntries(
      this.engine,
      this.pins,
      decided.map(({ starts: _starts, ...draft }) => draft),
    );
    const starts = decided.flatMap((each) => each.starts ?? []);
    const commit = sharesBudget && drafts.some(({ kind }) => kind === 'budget') ? appendRaise : append;
    const readAt = Date.now();
    const options = { expectedHead, sharesBudget, starts };
    const result = await withDbRetry(this.engine, (db) => commit(db, id, drafts, options));
    if (result.outcome === 'no_mission') throw new MissionGone(id);
    const slice = result.outcome === 'appended' ? result : undefined;
    if (started.parent && drafts.some(({ kind }) => kind === 'status' || kind === 'ended')) this.engine.committed();
    if (slice) logEntries(this.engine, this.pins, slice.entries);
    const replica = this.#replica;
    if (slice && replica && slice.missionRow.head === replica.missionRow.head + drafts.length)
      this.#absorb(replica, slice, readAt);
    else await this.#catchUp();
    return slice !== undefined;
  }

  async #current(): Promise<Replica> {
    return this.#replica ?? this.#catchUp();
  }

  async #catchUp(): Promise<Replica> {
    for (;;) {
      const replica = await this.#readPiece();
      if (replica) return replica;
    }
  }

  /** Undefined if there is more to read. */
  async #readPiece(): Promise<Replica | undefined> {
    const { id } = this.pins;
    const head = this.#replica?.missionRow.head ?? 0;
    const readAt = Date.now();
    const slice = await withDbRetry(this.engine, (db) => readTail(db, id, head));
    if (!slice) throw new MissionGone(id);
    const migrated = slice.missionRow.pinned !== this.pins.hash;
    if (migrated) {
      this.pins = await pin(this.engine, id, this.pins.started, slice.missionRow.pinned);
      this.agent = this.engine.deployment.agent(this.pins.manifest);
    }
    if (migrated || slice.missionRow.head < head) {
      this.#discard();
      return undefined;
    }
    this.#replica ??= new Replica(this.pins, slice.missionRow, readAt);
    if (slice.more) {
      const missionRow = { ...slice.missionRow, head: slice.entries.at(-1)?.seq ?? head };
      this.#absorb(this.#replica, { entries: slice.entries, missionRow }, readAt);
      return undefined;
    }
    const lost = slice.missionRow.head < this.longest;
    const replica = this.#absorb(this.#replica, slice, readAt);
    if (!lost) return replica;

    const known = replica.state.phase.name === 'ended' || replica.state.isBlockedBy('ledger_behind');
    const reason = `The ledger ends at entry ${slice.missionRow.head}, but once had more, as after a restore. Later steps may have run.`;
    const drafts = await enrichEntries(this.engine, this.pins, [openBlock({ cause: 'ledger_behind', reason })]);
    const expectedHead = slice.missionRow.head;
    const block = !known && (await withDbRetry(this.engine, (db) => append(db, id, drafts, { expectedHead })));
    // The read may have come from a standby that lags. Only a server that takes the write knows the head.
    if (block && block.outcome === 'head_moved') return this.#catchUp();
    this.#rewound = true;
    this.longest = slice.missionRow.head;
    return undefined;
  }

  #absorb(replica: Replica, slice: Slice, readAt: number): Replica {
    replica.absorb(slice, readAt);
    this.longest = Math.max(this.longest, slice.missionRow.head);
    return replica;
  }

  async #replay(): Promise<Snapshot> {
    return (await this.#current()).replay(this.engine, this.agent);
  }

  /** One at a time, since the agent must see entries in order. An error discards the replica. */
  #serialized<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => this.#discard());
    return result;
  }
}

/** The database has no such mission: it was erased, or an older backup was restored. */
export class MissionGone extends Error {}
