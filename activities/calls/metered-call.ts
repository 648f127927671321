import { setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import type { Failure } from '../../domain/base/failure.ts';
import { type Need, type Reserved, usageOf } from '../../domain/budget/reservation.ts';
import type { Metered, ModelCall } from '../../domain/ledger/entry.ts';
import { OUT_OF_TIME, timeLeftMs } from '../../domain/mission/constraints.ts';
import { ModelError, type ModelErrorKind, type ModelReply } from '../../domain/models/model.ts';
import type { ModelSpec } from '../../domain/models/turn.ts';
import type { BlockCause } from '../../domain/waits/block.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { type Admission, PARKED, whenAdmitted } from '../limits/admission.ts';
import { CapReservation } from '../limits/cap-reservation.ts';
import { keeping } from '../temporal/let-go.ts';
import { type AttemptFailure, recordFailure } from './attempt.ts';
import { claimTokens, NOT_YET } from './budget.ts';
import { isOvertaken, isStale } from './fencing.ts';

type CallSpec = Pick<ModelSpec, 'model' | 'price' | 'retry' | 'timeout' | 'fallback'>;
type Priced = Pick<ModelReply, 'tokens'> & { finish?: string };

/** A request to a model, whether a turn or a framework makes it. */
export interface MeteredCall<Reply extends Priced> {
  spec: CallSpec;
  need: Need;
  /** Makes exactly one request, and throws only `ModelError`. */
  send(maxOutputTokens: number, options: { signal: AbortSignal; onText(text: string): void }): Promise<Reply>;
  /** Why a reply that was paid for is of no use, and must block the mission. */
  unusable?(reply: Reply): AttemptFailure | undefined;
  /** What an operator can do about an error of this kind. */
  advice?(kind: ModelErrorKind): string | undefined;
  record(outcome: { reply: Reply } | { error: Failure }, details: Metered & ModelCall): Promise<unknown>;
}

/** Errors that become the step's outcome, with their codes. Any other is retried or blocks the mission. */
const AGENT_ERRORS: Partial<Record<ModelErrorKind, string>> = {
  rejected: 'model_rejected',
  context_overflow: 'context_overflow',
};
const BLOCKS: Partial<Record<ModelErrorKind, BlockCause>> = {
  no_credit: 'no_credit',
  unauthorized: 'model_unauthorized',
  missing: 'model_missing',
  output_limit: 'output_limit',
};
const RETRIED: Partial<Record<ModelErrorKind, string>> = { reasoning_refused: 'reasoning_refused' };

const RESERVATION_POLL_MS = 100;

/** The one place where a model is called: queue, reserve, call, settle. */
export async function callMetered<Reply extends Priced>(
  mission: LiveMission,
  attempt: Attempt,
  call: MeteredCall<Reply>,
  aborted: AbortSignal,
): Promise<unknown> {
  const make = (admission: Admission = {}) => callAdmitted(mission, attempt, call, admission, aborted);
  const { evaluation } = mission.engine;
  const outcome = await (evaluation
    ? evaluation.spending.within(call.need, make)
    : whenAdmitted(mission, attempt, timeLeftMs(mission.pins.started), make));
  return outcome === NOT_YET ? sleep(RESERVATION_POLL_MS, NOT_YET) : outcome;
}

async function callAdmitted<Reply extends Priced>(
  mission: LiveMission,
  attempt: Attempt,
  call: MeteredCall<Reply>,
  admission: Admission,
  aborted: AbortSignal,
): Promise<unknown> {
  const { spec, need, record } = call;
  const startedAt = clock.iso();
  const fail = (failure: AttemptFailure) => failAttempt(mission, attempt, spec, { startedAt, ...failure });
  const { started } = mission.pins;
  if (timeLeftMs(started) === 0) return record({ error: OUT_OF_TIME }, { startedAt, model: spec.model });
  const capped = mission.engine.caps?.length
    ? await CapReservation.of(mission, attempt, need, admission.queued)
    : undefined;
  const refusal = capped && (await capped.reserve(toMs(spec.timeout)));
  if (refusal) return refusal === PARKED ? refusal : fail(refusal);
  const offer = await claimTokens(mission, attempt, capped?.need ?? need);
  if (offer === NOT_YET || 'error' in offer || (isStale(attempt) && (await isOvertaken(mission, attempt, true)))) {
    await capped?.settle(0);
    return offer !== NOT_YET && 'error' in offer ? fail({ ...offer, blocks: 'budget_spent' }) : NOT_YET;
  }
  const { reserved } = offer;

  const number = attempt.history.attempt + 1;
  const stream = mission.engine.texts?.open(mission.pins.id, attempt.call.ref.step, number);
  try {
    const sending = send(call, reserved, { aborted, leftMs: timeLeftMs(started) }, (text) => stream?.write(text));
    admission.place?.holdDuring(sending);
    const { response, firstTextAt, expired } = await keeping(mission, sending);
    const settled = { startedAt, queued: (capped ?? admission).queued, ...settlement(response, reserved, spec) };
    const accounts = capped && (await capped.settle(settled.usage ? (settled.usage.costUsd ?? 0) : reserved.costUsd));

    if (response instanceof ModelError && expired) {
      await record({ error: OUT_OF_TIME }, { ...settled, model: spec.model });
    } else if (reserved.outputTokens < need.maxOutputTokens && ranOutOfOutput(response)) {
      const tooFew = `left ${reserved.outputTokens} output tokens, which was too few for the reply.`;
      const failure: AttemptFailure =
        accounts && reserved.outputTokens === capped.need.maxOutputTokens
          ? await capped.blockOf(accounts, `It ${tooFew}`)
          : { error: { code: 'budget_spent', message: `The budget ${tooFew}` }, blocks: 'budget_spent' };
      await fail({ ...settled, ...failure });
    } else if (response instanceof ModelError) {
      const { kind, retryAfterMs } = response;
      const message = [response.message, call.advice?.(kind)].filter(Boolean).join('\n');
      const error = { code: AGENT_ERRORS[kind] ?? BLOCKS[kind] ?? RETRIED[kind] ?? 'model_failed', message };
      await (AGENT_ERRORS[kind]
        ? record({ error }, { ...settled, model: spec.model })
        : fail({ ...settled, error, blocks: BLOCKS[kind], retryAfterMs }));
    } else {
      const unusable = call.unusable?.(response);
      await (unusable
        ? fail({ ...settled, ...unusable })
        : record({ reply: response }, { ...settled, firstTextAt, attempt: number }));
    }
  } finally {
    stream?.close();
  }
}

/** After a model's last attempt, or an error that blocks, its fallback is tried. A spent budget or cap has no fallback. */
export function failAttempt(mission: LiveMission, attempt: Attempt, spec: CallSpec, failure: AttemptFailure) {
  const fallback = failure.blocks === 'budget_spent' || failure.blocks === 'cap_spent' ? undefined : spec.fallback;
  return recordFailure(mission, attempt, spec.retry, { model: spec.model, ...failure, fallback });
}

/** The call is cut off by an abort, by its own timeout, or at the mission's time limit, when it has `expired`. */
async function send<Reply extends Priced>(
  call: MeteredCall<Reply>,
  reserved: Reserved,
  { aborted, leftMs }: { aborted: AbortSignal; leftMs: number },
  write: (text: string) => void,
): Promise<{ response: Reply | ModelError; firstTextAt?: string; expired?: boolean }> {
  const { timeout } = call.spec;
  const cutOff = new AbortController();
  const onAbort = () => cutOff.abort(aborted.reason);
  let expired = false;
  function onTimeout() {
    expired = leftMs < toMs(timeout);
    cutOff.abort(new Error(expired ? OUT_OF_TIME.message : `No whole reply came within ${timeout}, its timeout.`));
  }
  let firstTextAt: string | undefined;
  function onText(text: string) {
    firstTextAt ??= clock.iso();
    write(text);
  }

  const timer = setTimeout(onTimeout, Math.min(leftMs, toMs(timeout)));
  if (aborted.aborted) onAbort();
  aborted.addEventListener('abort', onAbort);
  try {
    const response = await call.send(reserved.outputTokens, { signal: cutOff.signal, onText });
    return { response, firstTextAt };
  } catch (error) {
    if (error instanceof ModelError) return { response: error, expired };
    throw error;
  } finally {
    clearTimeout(timer);
    aborted.removeEventListener('abort', onAbort);
  }
}

/** Where usage is unknown nothing is released, so the whole reservation stays charged. */
function settlement(response: Priced | ModelError, released: Reserved, { price }: Pick<ModelSpec, 'price'>): Metered {
  if (response instanceof ModelError) return response.maybeBilled ? {} : { usage: { modelCalls: 1 }, released };
  return response.tokens ? { usage: usageOf(response.tokens, price), released } : {};
}

function ranOutOfOutput(response: Priced | ModelError): boolean {
  // Anthropic refuses a limit below the budget for thinking.
  return response instanceof ModelError ? response.message.includes('budget_tokens') : response.finish === 'length';
}
