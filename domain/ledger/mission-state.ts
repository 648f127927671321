import type { Failure } from '../base/failure.ts';
import type { OpenChild } from '../mission/child.ts';
import { cancellation, type Restart, type Stop } from '../mission/compensation.ts';
import type { Reuse } from '../mission/fork.ts';
import { hasEnded } from '../mission/mission.ts';
import type { Grant } from '../tools/grant.ts';
import { blockAnswer, isModelBlock } from '../waits/block.ts';
import { foldWait } from '../waits/fold.ts';
import { outcomeOf } from '../waits/outcome.ts';
import type { Wait } from '../waits/wait.ts';
import { type Carried, checkpointOf, type Entry, type EntryOf, type Resumption } from './entry.ts';
import { isMadeCall, isOutcome, type KindOf, type OutcomeKind, playsRole } from './kinds.ts';
import { type Phase, pause, RUNNING, requestStop, resume } from './phase.ts';
import { afterAttempt, afterBlock, afterWaitEntry, type StepHistory, UNTRIED } from './step.ts';

/**
 * The fold of a ledger: all that a worker must know, apart from the agent's own state. A checkpoint replaces all of it,
 * so a worker that starts reading there has the same state as one that has followed the mission from entry 1.
 */
export class MissionState {
  phase: Phase = RUNNING;
  /** The number of the last checkpoint, or 0. */
  checkpoint = 0;
  /** What the agent stored at that checkpoint. */
  resumption: Resumption = {};
  /** The open children that are not detached, by the step that started each. */
  children = new Map<string, OpenChild>();
  /** By the tool's name. */
  grants = new Map<string, Grant>();
  reuse: Reuse | undefined;
  /** A fact has changed since the last checkpoint, so there may be work to undo before the next. */
  revised = false;
  /** The position of the last entry other than a claim, an event or a message. Crashes are counted from there. */
  progress = 0;
  /** Entries in a row that involved neither a call nor a wait. */
  localStreak = 0;
  /** Its status is that of a sleep, of which nobody was told. */
  quiet = false;

  private readonly missionId: string;
  private readonly steps = new Map<string, StepHistory>();
  private readonly waits = new Map<string, Wait>();
  private readonly settled = new Set<string>();

  constructor(missionId: string) {
    this.missionId = missionId;
  }

  step(id: string): StepHistory {
    return this.steps.get(id) ?? UNTRIED;
  }

  /** A step's id begins with its checkpoint's number, and no step is left open at a checkpoint. */
  isSettled(id: string): boolean {
    return this.settled.has(id) || checkpointOf(id) < this.checkpoint;
  }

  /** The steps that were attempted, and have no outcome. */
  get unfinished(): [string, StepHistory][] {
    return [...this.steps].filter(([, { attempt }]) => attempt > 0);
  }

  /** What the next checkpoint must store. */
  get carried(): Carried {
    const unlessEmpty = <Value>(map: Map<string, Value>) => (map.size > 0 ? Object.fromEntries(map) : undefined);
    const { children, grants, reuse, localStreak } = this;
    return {
      children: unlessEmpty(children),
      grants: unlessEmpty(grants),
      reuse,
      localStreak: localStreak || undefined,
      quiet: this.quiet || undefined,
    };
  }

  get openWaits(): Wait[] {
    return [...this.waits.values()];
  }

  /** The open waits for an operator. The label of each is its cause. */
  get blocks(): Wait[] {
    return this.openWaits.filter(({ kind }) => kind === 'blocked');
  }

  isBlockedBy(cause: string): boolean {
    return this.blocks.some(({ label }) => label === cause);
  }

  /** The steps that have an open wait. */
  get held(): Set<string | undefined> {
    return new Set(this.openWaits.map((wait) => wait.step));
  }

  /** Also while the mission is paused. */
  get stopRequest(): Stop | Restart | undefined {
    const phase = resume(this.phase);
    return phase.name === 'stopping' ? phase.request : undefined;
  }

  /** Also while its compensations are paused, or being stopped. */
  get undoing(): EntryOf<'undoing'> | undefined {
    const phase = resume(this.phase);
    return phase.name === 'undoing' || phase.name === 'stopping' ? phase.undoing : undefined;
  }

  /** Whether the agent, or the compensations, may run. A wait with no step halts the whole mission. */
  get mayRun(): boolean {
    return (this.phase.name === 'running' || this.phase.name === 'undoing') && !this.held.has(undefined);
  }

  apply(entry: Entry): void {
    this.localStreak = isOutcome(entry) && !isMadeCall(entry) ? this.localStreak + 1 : 0;
    if (entry.kind !== 'claim' && entry.kind !== 'event' && entry.kind !== 'message') this.progress = entry.seq;
    if (entry.origin) this.reuse = { seq: entry.origin.seq };

    if (isOutcome(entry)) this.#onOutcome(entry);
    else if (playsRole(entry, 'wait')) this.#onWait(entry);
    else if (playsRole(entry, 'checkpoint')) this.#onCheckpoint(entry);
    else if (playsRole(entry, 'attempt')) this.#onAttempt(entry);
    else this.phase = this.#onMissionEntry(entry);
  }

  /** Returns the next phase. */
  #onMissionEntry(entry: EntryOf<KindOf<'mission'>>): Phase {
    const { phase } = this;
    switch (entry.kind) {
      case 'started':
      case 'event':
      case 'message':
      case 'callback':
      case 'warning':
        return phase;
      case 'status':
        this.quiet = entry.status === 'waiting' && entry.quiet === true;
        return phase;
      case 'budget':
        for (const [id, { failure }] of this.steps)
          if (failure?.blocks === 'budget_spent') this.#amend(id, { failures: 0, failure: undefined });
        return phase;
      case 'child': {
        const { of, missionId, status, quiet, stopping = this.children.get(of)?.stopping } = entry;
        if (hasEnded(status)) this.children.delete(of);
        else this.children.set(of, { missionId, status, stopping, quiet });
        return phase;
      }
      case 'diverged':
        this.reuse = { seq: entry.reusedUpTo, over: true };
        return phase;
      case 'pause':
        return pause(phase);
      case 'resume':
        return resume(phase);
      case 'cancel':
        return requestStop(resume(phase), cancellation(entry));
      case 'correction':
        this.revised = true;
        return entry.interrupts ? requestStop(phase, 'restart') : phase;
      case 'migration':
        // The new manifest has its own models and fallbacks.
        for (const [id, { failure, fallback }] of this.steps) {
          if (isModelBlock(failure?.blocks)) this.#amend(id, { failures: 0, failure: undefined });
          if (fallback) this.#amend(id, { fallback: undefined });
        }
        return entry.restarts === undefined ? phase : requestStop(phase, 'restart');
      case 'ended':
        return { name: 'ended', status: entry.status };
      default:
        // Of this release's kinds, the compiler lets none get here.
        return { name: 'unreadable', kind: (entry satisfies never as Entry).kind };
    }
  }

  #onCheckpoint(entry: EntryOf<KindOf<'checkpoint'>>): void {
    const { children = {}, grants = {}, reuse, localStreak = 0, state, version, readTo } = entry;
    this.phase = entry.kind === 'undoing' ? { name: 'undoing', undoing: entry } : RUNNING;
    this.checkpoint = entry.number;
    this.resumption = { state, version, readTo };
    this.children = new Map(Object.entries(children));
    this.grants = new Map(Object.entries(grants));
    this.reuse = reuse;
    this.revised = false;
    this.quiet = entry.quiet ?? false;
    this.localStreak = entry.kind === 'undoing' ? 0 : localStreak + 1;
    for (const open of [this.steps, this.waits, this.settled]) open.clear();
  }

  #onOutcome(entry: EntryOf<OutcomeKind>): void {
    this.steps.delete(entry.step);
    this.settled.add(entry.step);
    if (entry.kind === 'fact' && entry.revises) this.revised = true;
    else if (entry.kind === 'spawned' && entry.result && !entry.detached && !entry.origin) {
      this.children.set(entry.step, { missionId: entry.result.missionId, status: 'running' });
    } else if (entry.kind === 'grant' && entry.tool) {
      const { spec, calls } = entry.tool;
      const { given = 0, used = 0 } = this.grants.get(spec.name) ?? {};
      this.grants.set(spec.name, { spec, given: given + calls, used });
    }
  }

  #onAttempt(entry: EntryOf<KindOf<'attempt'>>): void {
    const grant = entry.kind === 'claim' && entry.granted && this.grants.get(entry.name);
    if (grant) this.grants.set(entry.name, { ...grant, used: grant.used + 1 });
    this.#amend(entry.step, { ...afterAttempt(this.step(entry.step), entry), ...(grant && { granted: true }) });
  }

  #onWait(entry: EntryOf<KindOf<'wait'>>): void {
    const wait = foldWait(this.waits, this.missionId, entry);
    if (wait.status !== 'open') this.waits.delete(wait.id);
    const answer = blockAnswer(wait);
    if (answer?.action === 'giveUp') {
      this.#fail({ code: wait.label, message: `${answer.by} gave up. ${wait.reason}`, stack: wait.error?.stack });
    } else if (wait.step && answer) {
      // One block stands for every call that a cap has stopped.
      const capped = [...this.steps].filter(([, { failure }]) => failure?.blocks === 'cap_spent').map(([id]) => id);
      for (const step of new Set([wait.step, ...(wait.label === 'cap_spent' ? capped : [])]))
        this.#amend(step, afterBlock(this.step(step), answer, entry.seq));
    } else if (wait.step && wait.kind !== 'blocked' && !this.isSettled(wait.step)) {
      this.#amend(wait.step, afterWaitEntry(wait, entry));
      // A compensation that fails does not stop the others.
      if (wait.status === 'expired' && wait.onTimeout === 'fail' && !this.undoing) this.#fail(outcomeOf(wait).error);
    }
  }

  #fail(error: Failure | undefined): void {
    if (error) this.phase = requestStop(this.phase, { status: 'failed', error });
  }

  #amend(id: string, change: Partial<StepHistory>): void {
    this.steps.set(id, { ...this.step(id), ...change });
  }
}
