import { mayHoldLongInteger } from '../../domain/base/digits.ts';
import type { DraftOf } from '../../domain/ledger/entry.ts';
import { adviceOn, adviceOnFiles, noAnswerWithin } from '../../domain/models/advice.ts';
import type { ModelErrorKind, ModelReply } from '../../domain/models/model.ts';
import type { Showing } from '../../domain/models/present-files.ts';
import { compose, measure } from '../../domain/models/prompt.ts';
import { missingPrice, noModel } from '../../domain/models/turn.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import { withConversation } from '../cache/conversations.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { modelNameOf } from '../limits/queue-of.ts';
import { toolsOf } from './authorize-tool.ts';
import { NOT_YET } from './budget.ts';
import { callMetered, failAttempt, type MeteredCall } from './metered-call.ts';
import { filesOf, wrongFiles } from './mission-files.ts';
import { withFiles } from './model-files.ts';

/** A call that waits for room in its budget is tried again every 100 ms, which is too often to parse its files. */
const waiting = new WeakMap<Attempt['call'], { name: string; showing: Showing | undefined }>();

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
  const wrong = input.files && (await wrongFiles(mission.engine, mission.pins.id, input.files, 'files'));
  if (wrong) return record({ error: { code: 'unknown_file', message: wrong } });
  const tools = await mission.replayAndRead(toolsOf);
  const draft = await withConversation(mission, attempt.call, (...read) =>
    compose({ ...manifest, tools }, spec, input, ...read),
  );
  if ('error' in draft) return record(draft);
  const earlier = waiting.get(attempt.call);
  waiting.delete(attempt.call);
  const showing = earlier?.name === name ? earlier.showing : await withFiles(mission, spec, draft);
  const prompt = measure(draft, spec, showing);
  if ('error' in prompt) return record(prompt);
  const shown = showing?.shown.length ? showing.shown : undefined;
  const openFile = showing && filesOf(mission.engine, mission.pins).stream;

  const { request, size, maxInputTokens } = prompt;
  const withoutReasoning = attempt.history.failure?.error.code === 'reasoning_refused';
  const call: MeteredCall<ModelReply> = {
    spec,
    need: { inputTokens: maxInputTokens, maxOutputTokens: request.maxOutputTokens, price: spec.price },
    send: (maxOutputTokens, { signal, onText }) =>
      model.complete(
        { withoutReasoning, ...request, maxOutputTokens },
        { signal, openFile, onText: input.compact ? () => {} : onText },
      ),
    advice: (kind) => (kind === 'rejected' && showing?.media.length ? adviceOnFiles(name) : advice(kind)),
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
      return record({ ...details, ...rest, result: { text, calls, finish, exact, shown }, size });
    },
  };
  const outcome = await callMetered(mission, attempt, call, aborted);
  if (outcome === NOT_YET) waiting.set(attempt.call, { name, showing });
  return outcome;
}
