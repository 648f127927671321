import type { ModelRequest, ModelSettings, TokenCounts } from '../../domain/models/model.ts';
import type { WireMessage } from './conversation.ts';
import type { Exchange } from './exchange.ts';

/** A provider-neutral request, which an adapter converts to its wire format. */
export interface ProviderCall extends Omit<ModelRequest, 'messages'> {
  settings: ModelSettings;
  exchange: Exchange;
  messages: WireMessage[];
  onText(text: string): void;
}

/** The configured `parameters` merged over our defaults. Null removes a default, for servers that reject it. */
export function optionalFields(settings: ModelSettings, defaults: Record<string, unknown>): object {
  const fields = Object.entries({ ...defaults, ...settings.parameters });
  return Object.fromEntries(fields.filter(([, value]) => value !== null));
}

/** A token count as a server reported it. Anything but a count is undefined, so that it cannot corrupt a budget. */
export function count(reported: unknown): number | undefined {
  return typeof reported === 'number' && Number.isSafeInteger(reported) && reported >= 0 ? reported : undefined;
}

type Usage = 'prompt' | 'completion' | 'total' | 'cached_tokens' | 'cache_write_tokens' | 'reasoning_tokens';

/** Usage as both of OpenAI's APIs report it, where the prompt includes the cached tokens. */
export function toTokens(usage: Partial<Record<Usage, unknown>>): TokenCounts | undefined {
  const [prompt, completion] = [count(usage.prompt), count(usage.completion)];
  // No prompt is empty: zero is how some servers say that they did not count.
  if (!prompt || completion === undefined) return undefined;
  const cacheRead = Math.min(count(usage.cached_tokens) ?? 0, prompt);
  const cacheWrite = Math.min(count(usage.cache_write_tokens) ?? 0, prompt - cacheRead);
  // xAI and Gemini count reasoning in the total, but not in the completion.
  const output = Math.max(completion, (count(usage.total) ?? 0) - prompt);
  const reasoning = Math.min(count(usage.reasoning_tokens) ?? 0, output);
  return { input: prompt - cacheRead - cacheWrite, cacheRead, cacheWrite, output, ...(reasoning > 0 && { reasoning }) };
}

/** An error that a server reported inside a reply with status 200. */
export function serverError(error: unknown): Error {
  return Object.assign(new Error('The reply holds an error.'), { error });
}
