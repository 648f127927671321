import type { Draft } from '../../domain/ledger/entry.ts';
import { statusOnStart, statusWithoutSeat } from '../../domain/ledger/status.ts';
import { hasEnded, isMoving } from '../../domain/mission/mission.ts';
import { fillSeats, keepSeat, leaveSeat } from '../../services/store/admission/seats.ts';
import { awaitedChildren } from '../advance/children.ts';
import { attempts } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';
import { withDbRetry } from '../engine.ts';
import { descendantsOf } from '../steps/spawn.ts';

/** A mission's claim on its agent's `concurrency`, during one `advance`. */
export class Seat {
  readonly #mission: LiveMission;
  readonly #agent: string;
  readonly #size: number;
  #held = false;

  /** Undefined for an agent that has no `concurrency`. */
  static of(mission: LiveMission): Seat | undefined {
    const size = mission.engine.deployment.limits.missions.get(mission.pins.manifest.name);
    if (size) return new Seat(mission, size);
    mission.unseated = false;
    return undefined;
  }

  private constructor(mission: LiveMission, size: number) {
    this.#mission = mission;
    this.#agent = mission.pins.manifest.name;
    this.#size = size;
  }

  /** Takes a seat if the mission needs one, and returns the status that follows. Without one it is `unseated`. */
  async take(snapshot: Snapshot): Promise<Draft[]> {
    const { status, state, head } = snapshot;
    const needed = needsSeat(snapshot);
    if (needed) this.#held ||= this.#mission.seatedAt === head || (await this.#ask(snapshot));
    this.#mission.unseated = needed && !this.#held;
    if (this.#mission.unseated) return statusWithoutSeat(status, state);
    return needed ? statusOnStart(status) : [];
  }

  /** Passes the seat on if the mission has come to rest. */
  async leaveIfResting(): Promise<void> {
    const { engine, pins } = this.#mission;
    const { resting, head, status } = await this.#mission.replayAndRead((snapshot) => ({
      resting: !needsSeat(snapshot) && !this.#movesThroughChildren(snapshot),
      head: snapshot.head,
      status: snapshot.status,
    }));
    if (!resting) return;
    this.#mission.seatedAt = undefined;
    if (hasEnded(status) || (await withDbRetry(engine, (db) => leaveSeat(db, pins.id, head)))) await this.#fill();
  }

  async #ask({ id, head }: Snapshot): Promise<boolean> {
    const kept = await withDbRetry(this.#mission.engine, (db) => keepSeat(db, id, head));
    const held = kept || (await this.#fill(id)).includes(id);
    this.#mission.seatedAt = held ? head : undefined;
    return held;
  }

  async #fill(asking?: string): Promise<string[]> {
    const { engine } = this.#mission;
    const seated = await withDbRetry(engine, (db) => fillSeats(db, this.#agent, this.#size, asking));
    if (seated.some((id) => id !== asking)) engine.committed();
    return seated;
  }

  /** A parent keeps its seat while its children work, unless one of them could need that seat, which would deadlock. */
  #movesThroughChildren(snapshot: Snapshot): boolean {
    if (!awaitedChildren(snapshot).some(({ status }) => isMoving(status))) return false;
    return !descendantsOf(this.#mission.engine, snapshot.manifest).some(({ name }) => name === this.#agent);
  }
}

/** To begin, to call or to start a child. Stopping and undoing need none, so that a cancel never queues. */
function needsSeat(snapshot: Snapshot): boolean {
  const { run, state, status } = snapshot;
  if (!run || state.undoing) return false;
  return status === 'queued' || run.pendingOf('spawned').length > 0 || attempts(snapshot).length > 0;
}
