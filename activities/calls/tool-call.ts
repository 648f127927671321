import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { type Failure, isError, messageOf, toFailure } from '../../domain/base/failure.ts';
import { mayNameFiles } from '../../domain/files/references.ts';
import { throwIfHostDown } from '../../domain/hosts/down.ts';
import { idempotencyKeyOf, type Metered, type Outcome } from '../../domain/ledger/entry.ts';
import { OUT_OF_TIME, timeLeftMs } from '../../domain/mission/constraints.ts';
import { spanRef, toTraceparent } from '../../domain/telemetry/traceparent.ts';
import type { ToolCode, ToolContext, ToolSpec } from '../../domain/tools/tool.ts';
import type { BlockCause } from '../../domain/waits/block.ts';
import { callbackToken } from '../../services/missions/callbacks.ts';
import { enqueueWake } from '../../services/store/queues/outbox.ts';
import { underSpan } from '../../services/telemetry/context.ts';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import { type LiveMission, MissionGone } from '../cache/live-mission.ts';
import { withDbRetry } from '../engine.ts';
import { LIVE, playCall } from '../evaluation/play-back.ts';
import { type Admission, whenAdmitted } from '../limits/admission.ts';
import { keeping } from '../temporal/let-go.ts';
import { type Approved, checkApproval } from './approval-gate.ts';
import { type AttemptFailure, recordFailure } from './attempt.ts';
import { claimCall, NOT_YET } from './budget.ts';
import { isOvertaken, isStale } from './fencing.ts';
import { filesOf, wrongFiles } from './mission-files.ts';

const MAX_RESULT_CHARS = 32_000_000;
/** A tool that runs on after its timeout keeps its place under a limit, but not for ever. */
const OVERRUN_MS = 60_000;

/** The tool's result or `ToolError`, or any other exception that it threw. */
type ToolResponse = { outcome: Answer } | { thrown: unknown };
type Answer = Outcome & { doubtful?: true };

const ABORTED: Failure = { code: 'aborted', message: 'The mission was aborted.' };
const NOT_LISTED: Failure = { code: 'forbidden', message: "A remote agent must be among the agent's own tools." };

/** The one place where a tool runs: authorize, queue and claim if need be, call, record. */
export async function callTool(mission: LiveMission, attempt: Attempt<'tool'>, aborted: AbortSignal): Promise<unknown> {
  const approved = await checkApproval(mission, attempt);
  if (!approved) return;
  const { evaluation } = mission.engine;
  const played = evaluation ? await playCall(evaluation, mission, attempt, approved) : LIVE;
  if (played !== LIVE) return played;
  const checkedAt = clock.now();
  return whenAdmitted(mission, attempt, timeLeftFor(mission, attempt, approved), async (admission) => {
    const { validUntil = Infinity } = attempt.call;
    // What it rests on has gone stale in the queue, which the next check finds.
    if (admission.place && checkedAt <= validUntil && clock.now() > validUntil) return NOT_YET;
    const call = callApproved(mission, attempt, approved, admission, aborted);
    return approved.spec.effect === 'unsafe' ? keeping(mission, call) : call;
  });
}

/** The time limit does not stop a write that has been attempted, since that may have had its effect. */
function timeLeftFor({ pins }: LiveMission, { history }: Attempt, { spec, undoes }: Approved): number {
  return !undoes && (spec.effect === 'read' || history.attempt === 0) ? timeLeftMs(pins.started) : Infinity;
}

async function callApproved(
  mission: LiveMission,
  attempt: Attempt<'tool'>,
  approved: Approved,
  { place, queued }: Admission,
  aborted: AbortSignal,
) {
  const { engine } = mission;
  const { spec, code, requester, consent, undoes } = approved;
  const { id: missionId, sharesBudget } = mission.pins;
  const { ref, input, async } = attempt.call;
  const startedAt = clock.iso();
  const fail = (failure: AttemptFailure) =>
    recordFailure(mission, attempt, spec.retry, { startedAt, queued, ...failure });
  const block = (code: BlockCause, message: string) =>
    fail({ error: { code, message }, blocks: code, didNothing: true });
  const leftMs = timeLeftFor(mission, attempt, approved);
  if (leftMs === 0) return mission.record({ kind: 'tool', ...ref, input, async, error: OUT_OF_TIME });
  if (!code) return block('tool_missing', `This worker has no code for the tool ${spec.name}.`);
  if (spec.longRunning && !async) return mission.record({ kind: 'tool', ...ref, input, error: NOT_LISTED });
  const callsBack = async && !spec.longRunning;
  if (callsBack && !engine.publicUrl)
    return block('setting_missing', 'A callback needs GODWIT_PUBLIC_URL on the workers.');
  const token = callsBack && (await withDbRetry(engine, (db) => callbackToken(db, missionId, ref.step)));

  const timeoutMs = toMs(spec.timeout);
  const exclusiveMs = spec.effect === 'unsafe' ? timeoutMs : undefined;
  // A call that has a compensation is claimed too, so that it can be reported if it is cut off.
  const claims =
    exclusiveMs || consent.approvedBy || approved.needsGrant || spec.compensate || (sharesBudget && !undoes);
  const offer = claims && (await claimCall(mission, attempt, approved, exclusiveMs));
  if (offer === NOT_YET) return offer;
  if (offer && 'error' in offer) return block('budget_spent', offer.error.message);
  const usage = offer || undoes ? undefined : { toolCalls: 1 };
  const record = (outcome: Answer, metered?: Metered) =>
    mission.record({ kind: 'tool', ...ref, input, async, ...consent, ...outcome, startedAt, queued, ...metered });

  const abort = new AbortController();
  const span = spanRef(missionId, ref.step);
  const context: ToolContext = {
    traceparent: toTraceparent(span),
    idempotencyKey: idempotencyKeyOf(missionId, ref.step),
    missionId,
    agent: mission.pins.manifest.name,
    requester,
    attempt: attempt.history.attempt + 1,
    ...(token && { callbackUrl: `${engine.publicUrl}/v1/callbacks/${token}` }),
    files: filesOf(engine, mission.pins),
    // A getter, since creating a signal is slow and few tools use theirs.
    get signal() {
      return abort.signal;
    },
  };
  if (isStale(attempt) && (await isOvertaken(mission, attempt, Boolean(offer)))) return NOT_YET;
  const running = underSpan(span, () => run(mission, code, approved.input, context));
  place?.holdDuring(withTimeout(timeoutMs + OVERRUN_MS, running));
  const limitMs = spec.effect === 'read' ? Math.min(timeoutMs, leftMs) : timeoutMs;
  const call = { step: ref.step, name: ref.name, startedAt: new Date(clock.now()).toISOString() };
  mission.calling.add(call);
  const response = await keeping(mission, withTimeout(limitMs, running, undoes ? undefined : aborted)).finally(() =>
    mission.calling.delete(call),
  );
  if (response !== TIMED_OUT && 'outcome' in response) return record(response.outcome, { usage });
  if (response === TIMED_OUT && limitMs < timeoutMs && !aborted.aborted) {
    abort.abort(new Error(OUT_OF_TIME.message));
    return record({ error: OUT_OF_TIME }, { usage });
  }

  const cutOff =
    aborted.aborted && !undoes ? ABORTED : { code: 'timeout', message: `No answer came within ${spec.timeout}.` };
  const thrown = response === TIMED_OUT ? new Error(cutOff.message) : response.thrown;
  // As after a worker's crash, a call that may be repeated is, and uses no attempt.
  if (spec.effect !== 'unsafe') throwIfHostDown(thrown);
  abort.abort(thrown);
  const error = response === TIMED_OUT ? cutOff : toFailure(thrown, 'tool_failed');
  await fail({ error, usage, ...consequence(spec, thrown) });

  // A tool may still succeed after its timeout. Recording that saves an operator from finding out what it did.
  running
    .then(async (late) => {
      if (!('outcome' in late) || late.outcome.error) return;
      if (await record(late.outcome)) await withDbRetry(engine, (db) => enqueueWake(db, missionId));
    })
    .catch((err) => {
      if (err instanceof MissionGone) return;
      engine.log.error({ err, missionId, step: ref.step }, 'a late result could not be recorded');
    });
}

async function run(mission: LiveMission, code: ToolCode, input: unknown, context: ToolContext): Promise<ToolResponse> {
  try {
    return { outcome: await recordable(mission, await code.run(input as never, context)) };
  } catch (thrown) {
    if (!isError(thrown, 'ToolError')) return { thrown };
    const doubtful = thrown.code === 'unusable_result' || undefined;
    return { outcome: { error: toFailure(thrown, 'tool_error'), doubtful } };
  }
}

/** The call was made, so a result that cannot be stored becomes the step's error and is not retried. */
async function recordable({ engine, pins }: LiveMission, result: unknown): Promise<Answer> {
  const unusable = (why: string): Answer => ({
    doubtful: true,
    error: { code: 'unusable_result', message: `The tool ran, but its result ${why}` },
  });
  let json: string;
  try {
    json = JSON.stringify(result) ?? '';
  } catch (error) {
    return unusable(`is not JSON: ${messageOf(error)}`);
  }
  if (json.length > MAX_RESULT_CHARS) return unusable(`is over ${MAX_RESULT_CHARS} characters of JSON.`);
  const wrong = mayNameFiles(json) && (await wrongFiles(engine, pins.id, JSON.parse(json), 'result'));
  return wrong ? unusable(`names a wrong file. ${wrong}`) : { result };
}

function consequence({ effect }: ToolSpec, thrown: unknown): Partial<AttemptFailure> {
  const didNothing = isError(thrown, 'RetryableError') || undefined;
  if (effect === 'unsafe') return { didNothing, blocks: didNothing ? 'retries_spent' : 'outcome_unknown' };
  return { didNothing, retryAfterMs: isError(thrown, 'RetryableError') ? thrown.retryAfterMs : undefined };
}
