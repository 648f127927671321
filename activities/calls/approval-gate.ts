import { clock } from '../../domain/base/clock.ts';
import { MAY_BE_ROUNDED } from '../../domain/base/digits.ts';
import { toMs } from '../../domain/base/duration.ts';
import { type Failure, toFailure } from '../../domain/base/failure.ts';
import { fingerprint } from '../../domain/base/json.ts';
import { describeErrors, fieldErrors } from '../../domain/base/problem.ts';
import { throwIfHostDown } from '../../domain/hosts/down.ts';
import { nameOf } from '../../domain/identity/identity.ts';
import type { DraftOf, StepRef } from '../../domain/ledger/entry.ts';
import { REFRESH_SUFFIX, STALE } from '../../domain/ledger/step.ts';
import { asApproved, CHANGED, isSame, toShown } from '../../domain/waits/approved-input.ts';
import { outcomeOf, WITHDRAWN } from '../../domain/waits/outcome.ts';
import { ApprovalRule, type WaitAsk } from '../../domain/waits/rule.ts';
import { approvers, type Wait } from '../../domain/waits/wait.ts';
import { readByKey } from '../../services/store/ledger/read.ts';
import { findRejection } from '../../services/store/queries/waits.ts';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import { openWait } from '../advance/open-wait.ts';
import { type Attempt, attemptAt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { repetition } from '../recovery/fork-replay.ts';
import { type AttemptFailure, recordFailure } from './attempt.ts';
import { type Authorized, authorizeCall } from './authorize-tool.ts';

const ASKED_AGAIN = 'This was approved before, but the tool has changed since, and would now get this input.';
const ROUNDED: Failure = { code: 'invalid_input', message: `A number in the input ${MAY_BE_ROUNDED}.` };

/** A call that may be made. `consent` is what its entry records of the approval. */
export type Approved = Authorized & { consent: Pick<DraftOf<'tool'>, 'approvedBy' | 'editedInput' | 'approvedInput'> };

/**
 * Authorizes a call and, if its tool has a gate, checks that exactly this input was approved. Undefined means that the
 * call may not be made now, and that its wait or its refusal has been appended.
 */
export async function checkApproval(mission: LiveMission, attempt: Attempt<'tool'>): Promise<Approved | undefined> {
  const { engine } = mission;
  const { ref, input: asked } = attempt.call;
  // An evaluation's agent is told the recorded time, so only the record can say that a call went stale.
  const validUntil = engine.evaluation ? Infinity : (attempt.call.validUntil ?? Infinity);
  const { settledWait, askedOf, claim, uncertainAttempt } = attempt.history;
  const kept = await keptApproval(engine, mission.pins.id, ref);
  const edit = attempt.history.edit ?? (kept && 'editedInput' in kept ? { input: kept.editedInput } : undefined);
  const input = edit ? edit.input : asked;
  const edited = edit && { editedInput: input };
  const refusal = (error?: Failure): DraftOf<'tool'> => ({ kind: 'tool', ...ref, input: asked, ...edited, error });

  if (attempt.call.rounded && !edit && !claim && !uncertainAttempt)
    return void (await mission.record(refusal(ROUNDED)));
  const authorized = await authorizeCall(mission, ref, input);
  if ('error' in authorized) return void (await mission.record(refusal(authorized.error)));
  const { spec, requester } = authorized;
  const fail = (failure: AttemptFailure) => recordFailure(mission, attempt, spec.retry, failure);

  const repeats = spec.effect !== 'read' && !authorized.undoes && (await repetition(mission, attempt));
  if (repeats) {
    const error = { code: 'effect_repeats', message: repeats };
    return void (await fail({ error, didNothing: true, blocks: 'effect_repeats' }));
  }

  const given = settledWait ? approvalIn(settledWait) : kept;
  let approved: Authorized | undefined;
  let rule: ApprovalRule | undefined;
  let shown: unknown;
  try {
    approved = given && withInput(authorized, given.approvedInput);
    // An edit may have turned the call into one that other people must approve.
    rule = approved && !(settledWait && edit) ? undefined : await ruleFor(approved ?? authorized);
    shown = rule && toShown((approved ?? authorized).input);
  } catch (thrown) {
    throwIfHostDown(thrown);
    return void (await fail({ error: toFailure(thrown, 'approval_error') }));
  }
  if (!rule || (approved && fingerprint(rule.from) === fingerprint(askedOf))) {
    const { approvedBy, approvedInput } = (approved && given) || {};
    const differs = approvedInput !== undefined && !isSame(approvedInput, input);
    const consent = { approvedBy, approvedInput: differs ? approvedInput : undefined, ...edited };
    // A stale call is refused, unless an earlier attempt may have had its effect: then it must be completed.
    if (clock.now() <= validUntil || claim || uncertainAttempt) return { consent, ...(approved ?? authorized) };
    return void (await mission.record({ ...refusal(STALE), ...consent, approvedInput }));
  }

  const why = rule.reason ?? `${nameOf(requester)} asks, through ${mission.pins.manifest.name}: ${spec.description}`;
  const reason = given && !approved ? `${why}\n${ASKED_AGAIN}` : why;
  const call = { tool: spec.name, input: shown ?? null, ...(!isSame(shown, input) && { asked: input }) };
  const parsed = authorized.code?.input && true;
  const ask: WaitAsk = { ...rule, kind: 'approval', label: spec.name, reason, schema: spec.input, call, parsed };
  await mission.update(async (snapshot) => {
    const current = attemptAt(snapshot, ref.step);
    if (!current || current.history.settledWait?.id !== settledWait?.id) return [];
    if (snapshot.run?.hasLeft(attempt.call)) return [refusal(WITHDRAWN)];
    const rejected = await withDbRetry(engine, (db) => findRejection(db, snapshot.id, ref.fingerprint));
    return [rejected ? refusal(outcomeOf(rejected).error) : await openWait(engine, snapshot, ask, ref)];
  });
  return undefined;
}

/** A wait of an earlier release showed the input before its tool's schema, so it has no `approvedInput`. */
function approvalIn(wait: Wait): Pick<DraftOf<'tool'>, 'approvedBy' | 'approvedInput'> {
  return { approvedBy: approvers(wait), approvedInput: wait.parsed ? wait.call?.input : undefined };
}

/** The call with the values that its approvers saw. Undefined if the deployed schema no longer gives their like. */
function withInput(call: Authorized, approvedInput: unknown): Authorized | undefined {
  if (approvedInput === undefined || !call.code) return call;
  const input = asApproved(call.input, approvedInput);
  return input === CHANGED ? undefined : { ...call, input };
}

/** A call that is repeated because it went stale before it was made keeps the approval of the first. */
async function keptApproval(engine: Engine, missionId: string, ref: StepRef): Promise<DraftOf<'tool'> | undefined> {
  if (!ref.step.endsWith(REFRESH_SUFFIX)) return undefined;
  const firstStep = ref.step.slice(0, -REFRESH_SUFFIX.length);
  const [first] = await withDbRetry(engine, (db) => readByKey(db, missionId, [firstStep]));
  if (first?.kind !== 'tool' || first.origin || first.startedAt || first.error?.code !== STALE.code) return undefined;
  return first.fingerprint === ref.fingerprint && first.approvedBy ? first : undefined;
}

/** The pinned rule, with the parts that the tool's code computes for this input. None if the call needs no approval. */
async function ruleFor({ spec, code, input, requester }: Authorized): Promise<ApprovalRule | undefined> {
  if (!spec.approval) return undefined;
  const computed = code?.gate && (await withTimeout(toMs(spec.timeout), code.gate(input as never, { requester })));
  if (computed === false) return undefined;
  if (computed === TIMED_OUT) throw new Error(`The approval rule gave no answer within ${spec.timeout}.`);
  const rule = ApprovalRule.required({ from: true }).safeParse({ ...spec.approval, ...computed });
  if (rule.error) throw new TypeError(describeErrors(fieldErrors(rule.error, 'approval')));
  return rule.data;
}
