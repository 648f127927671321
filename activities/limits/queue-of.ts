import type { Manifest } from '../../domain/mission/manifest.ts';
import type { Attempt } from '../advance/pending-calls.ts';

/** The configured model that an attempt calls. A request through `ctx.fetch` is matched by the model that it names. */
export function modelNameOf(manifest: Manifest, { call, history }: Attempt): string | undefined {
  if (call.kind === 'turn') return history.fallback ?? call.input.model ?? manifest.model ?? 'default';
  if (call.kind === 'tool') return undefined;
  if (call.input.configured) return call.input.configured;
  const model = call.input.model?.trim() || new URL(call.http.url).host;
  return Object.keys(manifest.models).find((name) => manifest.models[name]?.model === model);
}

/** The queue that an attempt joins, if its tool or model has a limit. */
export function queueOf(manifest: Manifest, attempt: Attempt): string {
  const { call } = attempt;
  return call.kind === 'tool' ? `tool:${call.ref.name}` : `model:${modelNameOf(manifest, attempt) ?? ''}`;
}
