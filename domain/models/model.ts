import { z } from 'zod';
import type { JsonSchema } from '../base/schema.ts';
import type { FileRef, MissionFiles } from '../files/file.ts';
import { Limit } from '../limits/limit.ts';
import { DEFAULT_RETRY, Retry } from '../tools/retry.ts';
import { Timeout } from '../tools/tool.ts';
import { defaultOutputTokens } from './families.ts';
import type { HttpRequest } from './fetch.ts';

/** The wire formats: `openai` is any server that speaks Chat Completions. */
export const ModelApi = z.enum(['openai', 'openai-responses', 'anthropic']);
export type ModelApi = z.infer<typeof ModelApi>;

export type Provider = 'openai' | 'anthropic';

/** OpenAI's two APIs share an address and a key. */
export function providerOf(api: string): Provider {
  return api === 'anthropic' ? api : 'openai';
}

/** A call as the model sent it: `arguments` may be invalid JSON, and `id` may repeat or be empty. */
export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
}

export const MediaKind = z.enum(['image', 'pdf']);
export type MediaKind = z.infer<typeof MediaKind>;

/** A file that goes to the provider as it is, after its message's text. */
export interface Media {
  kind: MediaKind;
  /** The text that comes before it, with its reference. */
  label: string;
  /** What its bytes are, which the reference may misstate. */
  type: string;
  file: FileRef;
}

/** The n-th tool message after an assistant message answers its n-th call. */
export type ModelMessage =
  | { role: 'user'; text: string; media?: Media[] }
  | { role: 'assistant'; text: string; calls: ToolCall[]; native?: Native }
  | { role: 'tool'; text: string; isError?: boolean; media?: Media[] };

/** Provider data to send back unchanged, such as signed thinking. Sent only to the same API and configured model. */
export interface Native {
  api: ModelApi;
  model: string;
  value: unknown;
}

export interface ToolOffer {
  name: string;
  description: string;
  input: JsonSchema;
}

export interface ModelRequest {
  instructions?: string;
  messages: ModelMessage[];
  tools: ToolOffer[];
  toolChoice?: 'none' | 'required';
  /** The JSON Schema of the answer, for an API that takes one. The instructions state it too. */
  format?: JsonSchema;
  /** Neither sends nor asks for provider data, after the provider refused it. */
  withoutReasoning?: boolean;
  maxOutputTokens: number;
}

/** Four disjoint buckets. */
export interface TokenCounts {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
  /** The part of `output` that was reasoning, if the server reports any. */
  reasoning?: number;
}

export interface ModelReply {
  text: string;
  calls: ToolCall[];
  native?: Native;
  finish: 'stop' | 'calls' | 'length' | 'refused';
  /** Absent if the server reported no usage. */
  tokens?: TokenCounts;
  /** The model that answered, as the server names it. */
  model: string;
}

export type ModelErrorKind =
  | 'transient'
  | 'no_credit'
  | 'unauthorized'
  /** The server does not have this model, or not on this API. */
  | 'missing'
  | 'context_overflow'
  /** The output limit is more than the model allows. */
  | 'output_limit'
  /** The provider cannot read the thinking that was sent back, or has none to give. */
  | 'reasoning_refused'
  | 'rejected';

/** A failed model call. Its message holds no key or header value. */
export class ModelError extends Error {
  override readonly name = 'ModelError';
  readonly kind: ModelErrorKind;
  readonly retryAfterMs?: number;
  readonly status?: number;
  /** False only if an HTTP error status came back or the connection was never made. */
  readonly maybeBilled: boolean;

  constructor(
    kind: ModelErrorKind,
    message: string,
    details: { maybeBilled: boolean; status?: number; retryAfterMs?: number },
  ) {
    super(message);
    this.kind = kind;
    this.maybeBilled = details.maybeBilled;
    this.status = details.status;
    this.retryAfterMs = details.retryAfterMs;
  }
}

export interface CallOptions {
  signal: AbortSignal;
  onText(text: string): void;
  /** Needed if a message has `media`. */
  openFile?: MissionFiles['stream'];
}

export interface Model {
  /** Makes exactly one HTTP request, and throws only ModelError. */
  complete(request: ModelRequest, options: CallOptions): Promise<ModelReply>;
  /** A framework's request with this model's address and key, or why it is refused. It sends nothing. */
  forward(request: HttpRequest): HttpRequest | string;
}

const Usd = z.number().min(0);

/** USD per million tokens. Cache prices default to the input price. */
export const Price = z.strictObject({ input: Usd, output: Usd, cacheRead: Usd.optional(), cacheWrite: Usd.optional() });
export type Price = z.infer<typeof Price>;

export function costOf(tokens: TokenCounts, price: Price): number {
  const millionths =
    tokens.input * price.input +
    tokens.cacheRead * (price.cacheRead ?? price.input) +
    tokens.cacheWrite * (price.cacheWrite ?? price.input) +
    tokens.output * price.output;
  return millionths / 1_000_000;
}

/** Body fields that budgets and the conversation depend on. `n` would multiply the output limit. */
const RESERVED_PARAMETERS = new Set([
  ...['model', 'messages', 'system', 'stream', 'tools', 'tool_choice', 'functions', 'function_call'],
  ...['max_tokens', 'max_completion_tokens', 'n', 'best_of'],
]);

/** The same for the Responses API, with the fields that would make a call depend on state at the provider. */
const RESERVED_IN_RESPONSES = [
  ...['input', 'instructions', 'max_output_tokens'],
  ...['previous_response_id', 'conversation', 'background'],
];

const ParameterName = z.string().refine((name) => !RESERVED_PARAMETERS.has(name), 'is set by Godwit');
const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header name');
const HeaderValue = z
  .string()
  .trim()
  .regex(/^[ -~]*$/, 'must be one line of ASCII');

const BaseUrl = z
  .url({ protocol: /^https?$/, error: 'must be an http or https address', abort: true })
  .refine((url) => !/^[^/]*\/\/[^/?#]*@/.test(url), 'must hold no user name or password: use apiKey or headers');

const Fields = z.strictObject({
  api: ModelApi,
  model: z.string().trim().min(1),
  /** The provider's own address by default. A query string is sent with every request. */
  baseUrl: BaseUrl.optional(),
  apiKey: HeaderValue.optional(),
  headers: z.record(HeaderName, HeaderValue).optional(),
  price: Price.optional(),
  /** Reserved from the budget before each call. Too low cuts answers short, as reasoning counts too. */
  maxOutputTokens: z.number().int().min(1).optional(),
  /** The field that carries the limit to an `openai` server. By default it is chosen from the address and model. */
  outputLimitField: z.enum(['max_tokens', 'max_completion_tokens']).optional(),
  /** The size of the context window, in tokens. */
  contextWindow: z.number().int().min(1).optional(),
  /** What the model is sent as it is. By default it is chosen from the model's name. Of any other file it gets the text. */
  accepts: z.array(MediaKind).optional(),
  /** Reserved for each image, and each page of a PDF. Less than the provider charges lets a call overrun a budget. */
  imageTokens: z.number().int().min(1).optional(),
  /** The time limit of one whole call. */
  timeout: Timeout.default('10m'),
  /** The longest silence in a streamed call. Too low fails models that think without sending anything. */
  stallTimeout: Timeout.default('2m'),
  stream: z.boolean().default(true),
  retry: Retry.prefault(DEFAULT_RETRY),
  limit: Limit.optional(),
  /** The name of the configured model to fall back on. */
  fallback: z.string().min(1).optional(),
  /** Extra fields of the request body, such as `temperature` or `thinking`. Null leaves a field out. */
  parameters: z.record(ParameterName, z.json()).optional(),
});

/** One entry of `models:` in the configuration. */
export const ModelSettings = Fields.superRefine(({ api, parameters = {} }, context) => {
  for (const name of api === 'openai-responses' ? RESERVED_IN_RESPONSES : []) {
    if (name in parameters)
      context.addIssue({ code: 'custom', path: ['parameters', name], message: 'is set by Godwit' });
  }
}).transform((fields) => ({ ...fields, maxOutputTokens: fields.maxOutputTokens ?? defaultOutputTokens(fields) }));
export type ModelSettings = z.infer<typeof ModelSettings>;
