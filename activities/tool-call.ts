import { toMs } from '../domain/duration.ts';
import { keyOf, type Outcome } from '../domain/entry.ts';
import { type Failure, isError, messageOf, toFailure } from '../domain/failure.ts';
import type { ToolCode, ToolContext, ToolSpec } from '../domain/tool.ts';
import { postWake } from '../services/store/outbox.ts';
import type { Attempt } from './agenda.ts';
import { claim, recordFailure, type Setback } from './attempt.ts';
import { TIMED_OUT, within } from './deadline.ts';
import { type Engine, persist } from './engine.ts';
import { clear } from './gate.ts';
import type { LiveMission } from './live-mission.ts';

const MAX_RESULT_CHARS = 32_000_000;

/** Either the tool's answer, good or bad, or what it threw instead of answering. */
type Heard = { outcome: Outcome } | { thrown: unknown };

/** The one place where a tool runs: clear it, claim it if need be, call, record. */
export async function callTool(engine: Engine, mission: LiveMission, attempt: Attempt<'tool'>): Promise<void> {
  const cleared = await clear(engine, mission, attempt);
  if (!cleared) return;
  const { spec, code, requester, consent } = cleared;
  const missionId = mission.pins.id;
  const { ref, input } = attempt.call;
  const startedAt = new Date().toISOString();
  if (!code) {
    const error = { code: 'tool_missing', message: `This worker has no code for the tool ${spec.name}.` };
    return recordFailure(mission, attempt, spec.retry, { error, startedAt, blocks: 'tool_missing' });
  }

  const timeoutMs = toMs(spec.timeout);
  const exclusiveMs = spec.effect === 'unsafe' ? timeoutMs : undefined;
  const claimed = Boolean(exclusiveMs ?? consent.approvedBy);
  // An attempt that takes over from a lost worker is not charged again.
  const terms = { exclusiveMs, usage: attempt.history.claim ? undefined : { toolCalls: 1 } };
  if (claimed && !(await claim(mission, attempt, () => terms))) return;
  const usage = claimed ? undefined : { toolCalls: 1 };

  const abort = new AbortController();
  const running = run(code, cleared.input, {
    idempotencyKey: keyOf(missionId, ref.step),
    missionId,
    requester,
    attempt: attempt.history.attempt + 1,
    signal: abort.signal,
  });
  const heard = await within(timeoutMs, running);
  if (heard !== TIMED_OUT && 'outcome' in heard) {
    await mission.record({ kind: 'tool', ...ref, input, ...consent, ...heard.outcome, startedAt, usage });
    return;
  }

  const thrown = heard === TIMED_OUT ? new Error(`No answer came within ${spec.timeout}.`) : heard.thrown;
  const error =
    heard === TIMED_OUT ? { code: 'timeout', message: messageOf(thrown) } : toFailure(thrown, 'tool_failed');
  abort.abort(thrown);
  await recordFailure(mission, attempt, spec.retry, { error, startedAt, usage, ...consequence(spec, thrown) });

  // A tool that outlives its timeout may still succeed, and then nobody need guess what it did.
  running
    .then(async (late) => {
      if (!('outcome' in late) || late.outcome.error) return;
      const recorded = await mission.record({ kind: 'tool', ...ref, input, ...consent, ...late.outcome, startedAt });
      if (recorded) await persist(engine, (db) => postWake(db, missionId));
    })
    .catch((err) => engine.log.error({ err, missionId, step: ref.step }, 'a late result could not be recorded'));
}

async function run(code: ToolCode, input: unknown, context: ToolContext): Promise<Heard> {
  try {
    return { outcome: recordable(await code.run(input as never, context)) };
  } catch (thrown) {
    return isError(thrown, 'ToolError') ? { outcome: { error: toFailure(thrown, 'tool_error') } } : { thrown };
  }
}

/** The call was made, so a result that cannot be kept is an error for the agent and no cause to call again. */
function recordable(result: unknown): Outcome {
  const unusable = (why: string): { error: Failure } => ({
    error: { code: 'unusable_result', message: `The tool ran, but its result ${why}` },
  });
  try {
    const length = JSON.stringify(result)?.length ?? 0;
    return length > MAX_RESULT_CHARS ? unusable(`is over ${MAX_RESULT_CHARS} characters of JSON.`) : { result };
  } catch (error) {
    return unusable(`is not JSON: ${messageOf(error)}`);
  }
}

function consequence({ effect }: ToolSpec, thrown: unknown): Pick<Setback, 'blocks' | 'retryAfterMs'> {
  const didNothing = isError(thrown, 'RetryableError');
  if (effect === 'unsafe') return { blocks: didNothing ? 'retries_spent' : 'outcome_unknown' };
  return { retryAfterMs: didNothing ? thrown.retryAfterMs : undefined };
}
