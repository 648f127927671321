import { clock } from '../../domain/base/clock.ts';
import type { TimeQueued } from '../../domain/limits/limit.ts';
import type { Place } from '../../services/limits/place.ts';
import { putTicket } from '../../services/store/admission/tickets.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { withDbRetry } from '../engine.ts';
import { queueOf } from './queue-of.ts';

/** The call has left its activity, and its mission is woken when its turn is near. */
export const PARKED = Symbol('parked');

/** Admission itself takes a few statements, which is not worth showing as time queued. */
const NOTICEABLE_MS = 100;

/** Empty for a call that has no limit. */
export interface Admission {
  place?: Place;
  queued?: TimeQueued;
}

/**
 * Runs `call` once the attempt's limits allow it. It comes before the claim and the timeout, so waiting uses up
 * neither. After `leftMs` the mission's time limit refuses the call, which therefore need not wait any longer.
 */
export function whenAdmitted(
  mission: LiveMission,
  attempt: Attempt,
  leftMs: number,
  call: (admission: Admission) => Promise<unknown>,
): Promise<unknown> {
  const { engine, pins } = mission;
  const { callQueues, deployment } = engine;
  if (!callQueues || deployment.limits.calls.size === 0 || leftMs === 0) return call({});
  const queue = queueOf(pins.manifest, attempt);
  const pools = deployment.limits.calls.get(queue);
  if (!pools) return call({});

  const ticket = { queue, missionId: pins.id, step: attempt.call.ref.step };
  const until = leftMs < Infinity ? clock.iso(leftMs) : undefined;
  return withDbRetry(engine, (db) => putTicket(db, ticket, 'waiting', clock.iso())).then(async (since) => {
    const place = await callQueues.awaitTurn(ticket, pools);
    if (!place) {
      await withDbRetry(engine, (db) => putTicket(db, ticket, 'parked', since, until));
      return PARKED;
    }
    const queued = clock.now() - Date.parse(since) > NOTICEABLE_MS ? { for: queue, since } : undefined;
    return call({ place, queued }).finally(() => place.returnIfUnused());
  });
}
