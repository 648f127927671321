import type { DraftOf } from '../../domain/ledger/entry.ts';
import { withoutEmbedded } from '../../domain/models/embedded-files.ts';
import { ModelSettings } from '../../domain/models/model.ts';
import { noModel } from '../../domain/models/turn.ts';
import { tokensOfFiles } from '../../services/models/metering.ts';
import { type ProxiedReply, proxyRequest } from '../../services/models/proxy.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { NOT_RECORDED } from '../evaluation/evaluation.ts';
import { modelNameOf } from '../limits/queue-of.ts';
import { callMetered, failAttempt, type MeteredCall } from './metered-call.ts';
import { measureBase64 } from './model-files.ts';

/** Makes the request that a model SDK sent through `ctx.fetch`, with the price and retries of the model of that name. */
export async function callFetch(mission: LiveMission, attempt: Attempt<'fetch'>, aborted: AbortSignal) {
  const { manifest, started } = mission.pins;
  const { ref, input: asked } = attempt.call;
  // Only the record loses the files' bytes. The step's fingerprint is of what was asked.
  const input = { ...asked, latest: withoutEmbedded(asked.latest) };
  const name = modelNameOf(manifest, attempt) ?? '';
  const configured = Object.hasOwn(manifest.models, name) ? manifest.models[name] : undefined;
  const model = configured?.model ?? (input.model?.trim() || new URL(attempt.call.http.url).host);
  const spec = { ...(configured ?? ModelSettings.parse({ api: 'openai', model })), fallback: undefined };
  const record = (fields: Partial<DraftOf<'fetch'>>) => mission.record({ kind: 'fetch', ...ref, input, ...fields });
  // It may go to any address, so in an evaluation it must at least be for a configured model.
  if (mission.engine.evaluation && !configured && !asked.configured) {
    const message = `An evaluation makes ctx.fetch requests only for its configured models, and ${model} is none of them.`;
    return record({ error: { code: NOT_RECORDED.code, message }, played: null });
  }
  let { http } = attempt.call;
  if (asked.configured) {
    if (!configured) return record({ error: { code: 'no_model', message: noModel(name) } });
    const forwarded = mission.engine.deployment.model(name, configured)?.forward(http);
    if (typeof forwarded === 'string') return record({ error: { code: 'model_rejected', message: forwarded } });
    if (!forwarded) {
      const error = { code: 'model_missing', message: `This worker has no address for the model "${name}".` };
      return failAttempt(mission, attempt, spec, { error, blocks: 'model_missing' });
    }
    http = forwarded;
  }
  if (started.budget.costUsd !== undefined && !spec.price) {
    const message = `A cost budget needs a price for ${model}: configure it under models, with its price.`;
    return record({ error: { code: 'no_price', message } });
  }

  const { need, send } = proxyRequest(http, spec);
  const files = await tokensOfFiles(http, spec, (type, data) => measureBase64(mission, type, data));
  const call: MeteredCall<ProxiedReply> = {
    spec,
    need: { ...need, inputTokens: need.inputTokens - files.bytes + files.tokens, price: spec.price },
    send,
    record(outcome, details) {
      if ('error' in outcome) return record({ ...details, ...outcome });
      const { finish: _finish, ...reply } = outcome.reply;
      return record({ ...details, model, ...reply });
    },
  };
  return callMetered(mission, attempt, call, aborted);
}
