import { mayHoldLongInteger } from '../../domain/base/digits.ts';
import type { DraftOf } from '../../domain/ledger/entry.ts';
import { adviceOn, noAnswerWithin } from '../../domain/models/advice.ts';
import type { ModelErrorKind, ModelReply } from '../../domain/models/model.ts';
import { compose } from '../../domain/models/prompt.ts';
import { missingPrice, noModel } from '../../domain/models/turn.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import { withConversation } from '../cache/conversations.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { modelNameOf } from '../limits/queue-of.ts';
import { toolsOf } from './authorize-tool.ts';
import { callMetered, failAttempt, type MeteredCall } from './metered-call.ts';

/** Makes a turn's model call, with a prompt composed from the ledger. */
export async function callModel(mission: LiveMission, attempt: Attempt<'turn'>, aborted: AbortSignal) {
  const { manifest, started } = mission.pins;
  const { ref, input } = attempt.call;
  const name = modelNameOf(manifest, attempt) ?? 'default';
  const spec = Object.hasOwn(manifest.models, name) ? manifest.models[name] : undefined;
  const record = (fields: Partial<DraftOf<'turn'>>) => mission.record({ kind: 'turn', ...ref, input, ...fields });
  if (!spec) return record({ error: { code: 'no_model', message: noModel(name) } });
  const unpriced = started.budget.costUsd !== undefined && missingPrice(manifest.models, name);
  if (unpriced) return record({ error: { code: 'no_price', message: unpriced } });

  const advice = (kind: ModelErrorKind) => adviceOn(kind, name, mission.pins.id);
  const model = mission.engine.deployment.model(name, spec);
  if (!model) {
    const message = `This worker has no address for ${spec.model} (${spec.api}), the model "${name}" of this mission.\n${advice('missing')}`;
    const error = { code: 'model_missing', message };
    return failAttempt(mission, attempt, spec, { error, blocks: 'model_missing' });
  }
  const tools = await mission.replayAndRead(toolsOf);
  const prompt = await withConversation(mission, attempt.call, (...read) =>
    compose({ ...manifest, tools }, spec, input, ...read),
  );
  if ('error' in prompt) return record(prompt);

  const { request, size, maxInputTokens } = prompt;
  const withoutReasoning = attempt.history.failure?.error.code === 'reasoning_refused';
  const call: MeteredCall<ModelReply> = {
    spec,
    need: { inputTokens: maxInputTokens, maxOutputTokens: request.maxOutputTokens, price: spec.price },
    send: (maxOutputTokens, { signal, onText }) =>
      model.complete(
        { withoutReasoning, ...request, maxOutputTokens },
        { signal, onText: input.compact ? () => {} : onText },
      ),
    advice,
    unusable({ text, calls, finish, tokens }) {
      // A limit that the agent's code set is that code's to handle.
      if (finish !== 'length' || text.trim() || calls.length > 0 || input.maxOutputTokens) return undefined;
      const message = `${noAnswerWithin(spec, tokens)}\n${advice('output_limit')}`;
      return { error: { code: 'output_limit', message }, blocks: 'output_limit' };
    },
    record(outcome, details) {
      if ('error' in outcome) return record({ ...details, ...outcome });
      const { text, calls, finish, ...rest } = outcome.reply;
      const exact = [text, ...calls.map((call) => call.arguments)].some(mayHoldLongInteger) || undefined;
      return record({ ...details, ...rest, result: { text, calls, finish, exact }, size });
    },
  };
  return callMetered(mission, attempt, call, aborted);
}
