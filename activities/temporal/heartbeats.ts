import type { Context } from '@temporalio/activity';
import { clock } from '../../domain/base/clock.ts';
import type { ActivityInput, HeartbeatDetails } from '../../domain/workflow.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { Engine } from '../engine.ts';
import { mustLetGo } from './let-go.ts';

/** With the default timeouts, one heartbeat in 15 s. */
const SHARE_OF_TIMEOUT = 0.29;
const HEAD_GAP_MS = 950;

/**
 * Keeps an activity known to be alive. The worker's pulse does that for all at once, so Temporal, which bills each
 * heartbeat, gets one only when its own timeout needs it, when the pulse fails, or when there is a new head to pass on.
 */
export class Heartbeats {
  /** What an earlier attempt passed on. */
  readonly earlier: HeartbeatDetails;
  letGo = false;
  readonly stop: () => void;

  readonly #engine: Engine;
  readonly #activity: Context;
  readonly #mission: () => LiveMission | undefined;
  #sentAt = performance.now();
  #sentHead: number;

  constructor(
    engine: Engine,
    activity: Context,
    { missionId, head }: ActivityInput,
    mission: () => LiveMission | undefined,
  ) {
    const { heartbeatDetails, scheduledTimestampMs } = activity.info;
    this.earlier = heartbeatDetails ?? { head: 0, at: scheduledTimestampMs };
    this.#engine = engine;
    this.#activity = activity;
    this.#mission = mission;
    this.#sentHead = head;
    const onBeat = (unheard: boolean) => this.#onBeat(unheard);
    this.stop = engine.pulse?.hold({ missionId, calls: () => mission()?.calling ?? [], onBeat }) ?? (() => {});
    if (engine.pulse?.isUnheard) onBeat(true);
  }

  #onBeat(unheard: boolean): void {
    const mission = this.#mission();
    const { heartbeatTimeoutMs = 0, activityType } = this.#activity.info;
    this.letGo ||= mustLetGo(this.#engine, mission);
    const quietMs = performance.now() - this.#sentAt;
    const due = activityType === 'advance' || quietMs > heartbeatTimeoutMs * SHARE_OF_TIMEOUT;
    // By the head, a retry notices a restore that lost entries. A turn's only entry so far is its claim, whose loss repeats no effect.
    const moved = activityType !== 'turn' && (mission?.longest ?? 0) > this.#sentHead && quietMs > HEAD_GAP_MS;
    if (this.letGo || !(unheard || moved || due)) return;
    this.#sentAt = performance.now();
    this.#sentHead = mission?.longest ?? this.#sentHead;
    const progress = mission ? { head: mission.longest, at: clock.now() } : this.earlier;
    this.#activity.heartbeat({ ...progress, heardAt: clock.now() } satisfies HeartbeatDetails);
  }
}
