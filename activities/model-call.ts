import { setTimeout as sleep } from 'node:timers/promises';
import type { BlockCause } from '../domain/block.ts';
import { toMs } from '../domain/duration.ts';
import type { DraftOf } from '../domain/entry.ts';
import { type Model, ModelError, type ModelErrorKind, type ModelReply } from '../domain/model.ts';
import { compose, type Prompt } from '../domain/prompt.ts';
import { type Reserved, usageOf } from '../domain/reservation.ts';
import { type ModelSpec, missingPrice, noModel } from '../domain/turn.ts';
import { TextStream } from '../services/store/streams.ts';
import type { Attempt } from './agenda.ts';
import { recordFailure, type Setback } from './attempt.ts';
import { withConversation } from './conversations.ts';
import type { Engine } from './engine.ts';
import type { LiveMission } from './live-mission.ts';
import { claimBudget, NOT_YET } from './model-budget.ts';

/** Errors that the agent is told of, by code. Any other is retried or blocks. */
const TOLD: Partial<Record<ModelErrorKind, string>> = {
  rejected: 'model_rejected',
  context_overflow: 'context_overflow',
};
const BLOCKS: Partial<Record<ModelErrorKind, BlockCause>> = {
  no_credit: 'no_credit',
  unauthorized: 'model_unauthorized',
};

const RESERVATION_POLL_MS = 100;

/** The one place where a model is called: compose, reserve, call, settle. */
export async function callModel(engine: Engine, mission: LiveMission, attempt: Attempt<'turn'>): Promise<unknown> {
  const { manifest, started } = mission.pins;
  const { ref, input } = attempt.call;
  const startedAt = new Date().toISOString();
  const name = attempt.history.fallback ?? input.model ?? manifest.model ?? 'default';
  const spec = Object.hasOwn(manifest.models, name) ? manifest.models[name] : undefined;
  const record = (fields: Partial<DraftOf<'turn'>>) => mission.record({ kind: 'turn', ...ref, input, ...fields });
  if (!spec) return record({ error: { code: 'no_model', message: noModel(name) } });
  const unpriced = started.budget.costUsd !== undefined && missingPrice(manifest.models, name);
  if (unpriced) return record({ error: { code: 'no_price', message: unpriced } });

  const fail = (setback: Omit<Setback, 'startedAt'>) =>
    recordFailure(mission, attempt, spec.retry, {
      ...{ startedAt, model: spec.model, ...setback },
      fallback: setback.blocks === 'budget_spent' ? undefined : spec.fallback,
    });
  const model = engine.deployment.model(name, spec);
  if (!model) {
    const message = `This worker has no address for ${spec.model} (${spec.api}), the model "${name}" of this mission.`;
    return fail({ error: { code: 'model_missing', message }, blocks: 'model_missing' });
  }
  const prompt = await withConversation(engine, mission, attempt.call, (...read) =>
    compose(manifest, spec, input, ...read),
  );
  if ('error' in prompt) return record(prompt);

  const need = {
    inputTokens: prompt.maxInputTokens,
    maxOutputTokens: prompt.request.maxOutputTokens,
    price: spec.price,
  };
  const offer = await claimBudget(mission, attempt, need);
  if (offer === NOT_YET) return sleep(RESERVATION_POLL_MS, NOT_YET);
  if ('error' in offer) return fail({ ...offer, blocks: 'budget_spent' });
  const { reserved } = offer;

  const number = attempt.history.attempt + 1;
  const stream = new TextStream(engine.db, mission.pins.id, ref.step, number);
  const heard = await complete(model, spec, prompt, reserved, (text) => input.compact || stream.write(text));
  const settled = { startedAt, ...settlement(heard, reserved, spec) };

  if (reserved.outputTokens < need.maxOutputTokens && ranOutOfOutput(heard)) {
    const message = `The budget left ${reserved.outputTokens} outputTokens, which was too few for the reply.`;
    await fail({ ...settled, error: { code: 'budget_spent', message }, blocks: 'budget_spent' });
  } else if (heard instanceof ModelError) {
    const { kind, message, retryAfterMs } = heard;
    const error = { code: TOLD[kind] ?? BLOCKS[kind] ?? 'model_failed', message };
    await (TOLD[kind]
      ? record({ ...settled, model: spec.model, error })
      : fail({ ...settled, error, blocks: BLOCKS[kind], retryAfterMs }));
  } else {
    const { text, calls, finish, ...details } = heard;
    await record({ ...settled, ...details, result: { text, calls, finish }, attempt: number, size: prompt.size });
  }
  return stream.close();
}

async function complete(
  model: Model,
  spec: ModelSpec,
  { request }: Prompt,
  reserved: Reserved,
  onText: (text: string) => void,
) {
  const abort = new AbortController();
  const timer = setTimeout(
    () => abort.abort(new Error(`No whole reply came within ${spec.timeout}.`)),
    toMs(spec.timeout),
  );
  let firstTextAt: string | undefined;
  try {
    const reply = await model.complete(
      { ...request, maxOutputTokens: reserved.outputTokens },
      {
        signal: abort.signal,
        onText(text) {
          firstTextAt ??= new Date().toISOString();
          onText(text);
        },
      },
    );
    return { ...reply, firstTextAt };
  } catch (error) {
    if (error instanceof ModelError) return error;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Where usage is unknown nothing is released, so the whole reservation stays charged. */
function settlement(heard: ModelReply | ModelError, released: Reserved, { price }: ModelSpec) {
  if (heard instanceof ModelError) return heard.maybeBilled ? {} : { usage: { modelCalls: 1 }, released };
  return heard.tokens ? { usage: usageOf(heard.tokens, price), released } : {};
}

function ranOutOfOutput(heard: ModelReply | ModelError): boolean {
  // Anthropic refuses a limit below the budget for thinking.
  return heard instanceof ModelError ? heard.message.includes('budget_tokens') : heard.finish === 'length';
}
