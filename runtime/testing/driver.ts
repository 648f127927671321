import { advance } from '../../activities/advance/advance.ts';
import { attempts } from '../../activities/advance/pending-calls.ts';
import { MissionCache } from '../../activities/cache/mission-cache.ts';
import { execute } from '../../activities/calls/execute.ts';
import type { Engine } from '../../activities/engine.ts';
import { nextWork } from '../../activities/temporal/reply.ts';
import { type Clock, withFakeGlobals } from './clock.ts';
import { ReplayedMission } from './replay.ts';

/** When an idle mission next has something due. */
interface NextDue {
  wakeAt: number;
  /** A failed call's next attempt. */
  retryAt: number;
}

/** Stands in for Temporal: it gives the engine every open mission of one tenant, one call at a time. */
export class Driver {
  readonly engine: Engine;
  readonly #clock: Clock;
  readonly #tenant: string;
  readonly #modelUrl: string | undefined;
  readonly #missions = new Map<string, ReplayedMission>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(engine: Engine, clock: Clock, tenant: string, modelUrl?: string) {
    this.engine = engine;
    this.#clock = clock;
    this.#tenant = tenant;
    this.#modelUrl = modelUrl;
  }

  /** Runs `work` on the test's clock, after all earlier work has finished. */
  serialized<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(() => withFakeGlobals(this.#clock, work));
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Runs until only waits remain and the clock has reached `untilMs`. The clock jumps to each due time in order. */
  async settle(untilMs = 0): Promise<void> {
    for (;;) {
      const { wakeAt, retryAt } = await this.#moveAll();
      if (wakeAt > untilMs && retryAt === Infinity) return this.#clock.jumpTo(untilMs);
      this.#clock.jumpTo(Math.min(wakeAt, retryAt));
    }
  }

  /** One mission may unblock another, so loop over them all until no ledger grows. */
  async #moveAll(): Promise<NextDue> {
    let next: NextDue = { wakeAt: Infinity, retryAt: Infinity };
    for (let seen = ''; ; ) {
      const open = await this.engine.db
        .selectFrom('missions')
        .select(['id', 'head'])
        .where('tenant', '=', this.#tenant)
        .where('ended_at', 'is', null)
        .orderBy('position')
        .execute();
      if (JSON.stringify(open) === seen) return next;
      seen = JSON.stringify(open);
      next = { wakeAt: Infinity, retryAt: Infinity };
      for (const { id } of open) {
        const { wakeAt, retryAt } = await this.#move(id);
        next = { wakeAt: Math.min(next.wakeAt, wakeAt), retryAt: Math.min(next.retryAt, retryAt) };
      }
    }
  }

  async #move(id: string): Promise<NextDue> {
    const mission = await this.#open(id);
    for (;;) {
      await mission.catchUp();
      await advance(mission, true);
      const { reply, pending } = await mission.replayAndRead((snapshot) => ({
        ...nextWork(snapshot),
        pending: attempts(snapshot),
      }));
      if (reply.ended && this.#missions.delete(id)) await mission.release();
      const due = pending.filter(({ at }) => at <= Date.now());
      const retryAt = Math.min(...pending.map(({ at }) => at));
      if (due.length === 0) return { wakeAt: reply.wakeAt ?? Infinity, retryAt };
      for (const { call } of due) {
        if (call.kind === 'fetch' && !call.input.configured) call.http.url = this.#scripted(call.http.url);
        await execute(mission, call.ref.step, () => false);
      }
    }
  }

  /** Redirects a `ctx.fetch` request to the scripted model. The host is not part of the step's fingerprint. */
  #scripted(url: string): string {
    const { host, pathname } = new URL(url);
    if (!this.#modelUrl) throw new Error(`ctx.fetch would call ${host}. Script its replies: model: ['A reply'].`);
    return this.#modelUrl + pathname.replace(/^.*\/(chat\/completions|messages)$/, '/v1/$1');
  }

  async #open(id: string): Promise<ReplayedMission> {
    const known = this.#missions.get(id);
    if (known) return known;
    const { pins } = await new MissionCache(this.engine).get(id);
    const mission = new ReplayedMission(this.engine, pins, this.#clock);
    this.#missions.set(id, mission);
    return mission;
  }
}
