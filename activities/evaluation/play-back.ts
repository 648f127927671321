import type { RequestOf } from '../../agents/runner/request.ts';
import { clock } from '../../domain/base/clock.ts';
import { isChance } from '../../domain/evaluation/case.ts';
import type { Draft, DraftOf } from '../../domain/ledger/entry.ts';
import { STALE } from '../../domain/ledger/step.ts';
import { PLAN_STEP } from '../../domain/mission/fact.ts';
import { type Attempt, attemptAt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { Pins } from '../cache/pins.ts';
import type { Approved } from '../calls/approval-gate.ts';
import { recordFailure } from '../calls/attempt.ts';
import { claimCall, NOT_YET } from '../calls/budget.ts';
import { askerOf, type Evaluation, NOT_RECORDED, playbackOf } from './evaluation.ts';

/** The call only reads, the record lacks it, and the evaluation allows such calls. */
export const LIVE = Symbol('live');

/** Gives a call its recorded outcome, or the error that it was not made. Policy, gates and budgets apply as ever. */
export async function playCall(
  evaluation: Evaluation,
  mission: LiveMission,
  attempt: Attempt<'tool'>,
  approved: Approved,
) {
  const { ref, input, async } = attempt.call;
  const { spec, consent } = approved;
  const reads = spec.effect === 'read';
  const found = playbackOf(evaluation, mission.pins).call(askerOf(mission.pins), ref.step, ref.name, input, reads);
  if (!found && reads && evaluation.liveReads && !async) return LIVE;

  const { result, error, callback, played = null } = found ?? { error: NOT_RECORDED };
  // A call that went stale was never made, and its repeat keeps its approval only if the entry says so.
  const made = error?.code !== STALE.code;
  const offer = made && (await claimCall(mission, attempt, approved));
  if (offer === NOT_YET) return offer;
  if (offer && 'error' in offer)
    return recordFailure(mission, attempt, spec.retry, { ...offer, blocks: 'budget_spent', didNothing: true });
  const startedAt = made ? clock.iso() : undefined;
  const drafts: Draft[] = [{ kind: 'tool', ...ref, input, async, ...consent, result, error, startedAt, played }];
  if (async && callback) drafts.push({ kind: 'callback', of: ref.step, ...callback });
  return mission.update((snapshot) => (attemptAt(snapshot, ref.step) ? drafts : []));
}

/** The outcome of a `ctx.step`, whose function may do I/O. Undefined if the function is to run. */
export function playValue(
  evaluation: Evaluation,
  pins: Pins,
  { ref }: RequestOf<'value'>,
): DraftOf<'value'> | undefined {
  if (pins.manifest.facts && ref.name === PLAN_STEP) return undefined;
  const found = playbackOf(evaluation, pins).value(askerOf(pins), ref.step, ref.name);
  if (!found && (evaluation.liveReads || isChance(ref.name))) return undefined;
  const { result, error, played = null } = found ?? { error: NOT_RECORDED };
  return { kind: 'value', ...ref, result, error, played };
}
