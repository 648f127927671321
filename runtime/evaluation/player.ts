import { setTimeout as sleep } from 'node:timers/promises';
import { advance } from '../../activities/advance/advance.ts';
import { openBlock } from '../../activities/advance/open-wait.ts';
import { attempts, pendingCalls } from '../../activities/advance/pending-calls.ts';
import type { LiveMission } from '../../activities/cache/live-mission.ts';
import { MissionCache } from '../../activities/cache/mission-cache.ts';
import { execute } from '../../activities/calls/execute.ts';
import type { Engine } from '../../activities/engine.ts';
import { askerOf } from '../../activities/evaluation/evaluation.ts';
import { clock } from '../../domain/base/clock.ts';
import type { MessageStep } from '../../domain/evaluation/case.ts';
import { type Found, type Playback, settlement } from '../../domain/evaluation/playback.ts';
import type { FileRef } from '../../domain/files/file.ts';
import type { Draft } from '../../domain/ledger/entry.ts';
import { hasEnded } from '../../domain/mission/mission.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { runOwnCommand } from '../../services/missions/command.ts';
import { deliverMessage } from '../../services/missions/decisions.ts';
import { link } from '../../services/store/attachments/links.ts';
import { readFamily } from '../../services/store/ledger/family.ts';

export interface PlayerHooks {
  /** Calls in flight finish, and no other begins. */
  stopped: AbortSignal;
  onRetry(message: string): void;
}

/** These blocks say nothing of the candidate, so they stop the evaluation and do not fail the case. */
const OUTAGES = ['retries_spent', 'no_credit', 'model_unauthorized', 'model_missing'];
/** Waits take no time here, so an agent that sleeps in a loop would never end. */
const MAX_UNRECORDED_WAITS = 200;

/** Stands in for Temporal and for people: it moves one run's missions, and answers their waits from the record. */
export class Player {
  readonly #engine: Engine;
  readonly #rootId: string;
  readonly #playback: Playback;
  readonly #files: string[];
  readonly #hooks: PlayerHooks;
  readonly #missions = new Map<string, LiveMission>();
  #unrecorded = 0;

  constructor(engine: Engine, rootId: string, playback: Playback, files: FileRef[], hooks: PlayerHooks) {
    this.#engine = engine;
    this.#rootId = rootId;
    this.#playback = playback;
    this.#files = files.map(({ $file }) => $file);
    this.#hooks = hooks;
  }

  /** Resolves once every mission has ended, or one is blocked. */
  async play(): Promise<void> {
    try {
      for (let seen = ''; ; ) {
        const open = (await readFamily(this.#engine.db, this.#rootId)).filter(({ status }) => !hasEnded(status));
        if (open.length === 0) return;
        const missions = await Promise.all(open.map(({ id }) => this.#open(id)));
        // One mission may unblock another, so a wait is answered only once no ledger has grown for a round.
        if (JSON.stringify(open) !== seen) await allOrThrow(missions.map((mission) => this.#move(mission)));
        else if (!(await this.#answerOne(missions))) return;
        seen = JSON.stringify(open);
      }
    } finally {
      await Promise.all([...this.#missions.values()].map((mission) => mission.release()));
    }
  }

  /** Blocks that stopped an earlier try of the evaluation are retried. */
  async #open(id: string): Promise<LiveMission> {
    const known = this.#missions.get(id);
    if (known) return known;
    const mission = await new MissionCache(this.#engine).get(id);
    this.#missions.set(id, mission);
    await link(this.#engine.db, id, this.#files);
    // That try may have stopped between a call's failure and its block.
    if ((await mission.replayAndRead(pendingCalls)).some(({ next }) => next === 'block')) await advance(mission, true);
    const { blocks } = (await mission.catchUp()).state;
    const retry = { wait: '', decision: 'answer', answer: { action: 'retry' }, played: -1 } as const;
    for (const block of blocks.filter(isOutage)) await this.#append(id, settlement(block, retry));
    return mission;
  }

  async #move(mission: LiveMission): Promise<void> {
    const { stopped, onRetry } = this.#hooks;
    for (await mission.catchUp(); ; ) {
      stopped.throwIfAborted();
      const message = mission.pins.id === this.#rootId ? this.#playback.nextMessage : undefined;
      if (message?.early && this.#playback.hasReached(message.played)) await this.#deliver(mission, message);
      await advance(mission, true);
      const pending = await mission.replayAndRead(attempts);
      if (pending.length === 0) return;
      for (const { history } of pending) if (history.failure) onRetry(history.failure.error.message);
      const pauseMs = Math.min(...pending.map(({ at }) => at)) - clock.now();
      if (pauseMs > 0) await sleep(pauseMs, undefined, { signal: stopped });
      await allOrThrow(pending.map(({ call }) => execute(mission, call.ref.step, () => stopped.aborted)));
    }
  }

  /** Gives the answer that comes first in the record, so that a race has its recorded winner. False if it is blocked. */
  async #answerOne(missions: LiveMission[]): Promise<boolean> {
    const open = await Promise.all(
      missions.map((mission) =>
        mission.peek(({ state }) =>
          state.openWaits.map((wait) => ({ wait, found: this.#playback.answerTo(askerOf(mission.pins), wait) })),
        ),
      ),
    );
    const waits = open.flat();
    const blocks = waits.map(({ wait }) => wait).filter(({ kind }) => kind === 'blocked');
    const outage = blocks.find(isOutage);
    if (outage) throw new Error(outage.reason);
    if (blocks.length > 0) return false;

    // Of those that the record lacks, a timer goes first, since it would fire whatever people did.
    const rank = ({ wait, found }: (typeof waits)[number]) =>
      found?.played ?? Number.MAX_SAFE_INTEGER - Number(wait.kind === 'time');
    const [first] = waits.sort((a, b) => rank(a) - rank(b));
    if (!first) throw new Error(`Mission ${this.#rootId} has neither a call to make nor a wait.`);
    const { wait, found } = first;
    const message = this.#playback.nextMessage;
    const root = missions.find(({ pins }) => pins.id === this.#rootId);
    const isNext = found
      ? (message?.played ?? Infinity) < found.played
      : waits.some((each) => each.wait.kind === 'message');
    if (root && message && isNext) await this.#deliver(root, message);
    else if (!found && ++this.#unrecorded > MAX_UNRECORDED_WAITS) {
      const reason = `The agent waited ${MAX_UNRECORDED_WAITS} times for what is not in the record.`;
      await this.#append(wait.missionId, [openBlock({ cause: 'runaway', reason })]);
    } else {
      if (found) this.#playback.use(found.played);
      await this.#append(wait.missionId, settlement(wait, found));
    }
    return true;
  }

  async #deliver(root: LiveMission, { message: text, files, by, at, played }: Found<MessageStep>): Promise<void> {
    const { requester } = root.pins.started;
    const sender = { tenant: requester.tenant, subject: by ?? requester.subject, roles: ['operator'] };
    if (hasEnded((await root.catchUp()).status)) return;
    this.#playback.use(played);
    await deliverMessage(this.#engine.db, sender, this.#rootId, { text, files, sentAt: at, played });
    await root.catchUp();
  }

  #append(missionId: string, drafts: Draft[]): Promise<void> {
    return runOwnCommand(this.#engine.db, missionId, () => drafts);
  }
}

function isOutage({ label }: Wait): boolean {
  return OUTAGES.includes(label);
}

/** Waits for all even if one fails, so that every call that has been paid for is recorded. */
export async function allOrThrow<Result>(work: Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
