import { clock } from '../../domain/base/clock.ts';
import { storable } from '../../domain/base/text.ts';
import { idempotencyKeyOf } from '../../domain/ledger/entry.ts';
import { readTicketsOf } from '../../services/store/admission/tickets.ts';
import { type Attempt, attempts } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { withDbRetry } from '../engine.ts';
import { type NextWork, nextWork } from '../temporal/reply.ts';
import { queueOf } from './queue-of.ts';

/** `nextWork`, without the calls that a limit holds back. It reads nothing unless a pending call has a limit. */
export async function admissibleWork(mission: LiveMission): Promise<NextWork> {
  const { engine } = mission;
  const { calls } = engine.deployment.limits;
  if (mission.unseated) return mission.replayAndRead((snapshot) => nextWork(snapshot, () => Infinity));
  const capped = Boolean(engine.caps?.length);
  if (calls.size === 0 && !capped) return mission.replayAndRead(nextWork);

  const { id, manifest } = mission.pins;
  const mayBeParked = (attempt: Attempt) =>
    (calls.has(queueOf(manifest, attempt)) || (capped && attempt.call.kind !== 'tool')) &&
    !engine.calls.has(idempotencyKeyOf(id, attempt.call.ref.step));
  const pending = (await mission.replayAndRead(attempts)).filter(mayBeParked);
  const tickets = pending.length > 0 ? await withDbRetry(engine, (db) => readTicketsOf(db, id)) : [];

  const byStep = new Map(tickets.map((ticket) => [ticket.step, ticket]));
  const ticketOf = ({ call }: Attempt) => byStep.get(storable(call.ref.step));
  const parkedUntil = (attempt: Attempt) => {
    const { parked, until } = ticketOf(attempt) ?? {};
    const time = until?.getTime() ?? Infinity;
    return parked && time > clock.now() && mayBeParked(attempt) ? time : undefined;
  };
  // A mission's further calls stay behind its parked ones, so that a fan-out takes turns with other missions.
  const backedUp = new Set(pending.filter(parkedUntil).map((attempt) => queueOf(manifest, attempt)));
  const heldUntil = (attempt: Attempt) => {
    if (ticketOf(attempt)) return parkedUntil(attempt);
    return backedUp.has(queueOf(manifest, attempt)) ? Infinity : undefined;
  };
  return mission.replayAndRead((snapshot) => nextWork(snapshot, heldUntil));
}
