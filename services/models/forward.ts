import { isRecord, parseJson } from '../../domain/base/json.ts';
import type { HttpRequest } from '../../domain/models/fetch.ts';
import { type ModelSettings, providerOf } from '../../domain/models/model.ts';
import { addressOf, headersFor } from './exchange.ts';

/** The configured key can also reach a provider's files, batches and fine-tuning, which no budget would count. */
const PATHS = { openai: ['/v1/chat/completions', '/v1/responses', '/v1/embeddings'], anthropic: ['/v1/messages'] };
const FEATURE_HEADERS = ['anthropic-beta', 'openai-beta'];

/** Gives a request for a configured model that model's address and key, or says why it is refused. */
export function forward(settings: ModelSettings, { method, url, headers, body }: HttpRequest): HttpRequest | string {
  const { pathname, searchParams } = new URL(url);
  const provider = providerOf(settings.api);
  if (method !== 'POST' || !PATHS[provider].includes(pathname))
    return `${settings.model} takes only a POST to ${PATHS[provider].join(' or ')}, and not ${pathname}.`;
  const json = parseJson(body ?? '');
  const named = isRecord(json) ? json.model : undefined;
  if (named !== settings.model)
    return `This address is for the model ${settings.model}, but the request names ${JSON.stringify(named) ?? 'none'}.`;

  const address = addressOf(settings);
  address.pathname = address.pathname.replace(/\/$/, '') + pathname.slice(provider === 'openai' ? '/v1'.length : 0);
  for (const [name, value] of searchParams) if (!address.searchParams.has(name)) address.searchParams.set(name, value);
  return { method, body, url: address.href, headers: [...headersFor(settings, new Headers(headers), FEATURE_HEADERS)] };
}
