import type { Failure } from '../base/failure.ts';
import { fingerprint } from '../base/json.ts';
import type { Manifest } from '../mission/manifest.ts';
import { COMPACTION_INSTRUCTIONS, transcript } from './compaction.ts';
import type { Conversation, Said, ToolEntries } from './conversation.ts';
import { BYTES_PER_TOKEN } from './media.ts';
import type { ModelRequest, ToolOffer } from './model.ts';
import type { Showing } from './present-files.ts';
import { type ModelSpec, READ_RESULT, type TurnInput } from './turn.ts';

/** A request's size, recorded so that the next turn can bound its own token count. */
export interface PromptSize {
  bytes: number;
  /** A digest of everything but the messages. */
  frame: string;
  /** The number of its images and PDFs, and a digest of their ids. */
  media?: { count: number; digest: string };
}

/** A request whose files are still references. */
export interface Draft {
  request: Omit<ModelRequest, 'messages'> & { messages: Said[] };
  /** The tokens that the context window has for the prompt. */
  window: number;
  last: Conversation['last'];
  /** Whether a compaction could still make room. */
  compactable: boolean;
}

export interface Prompt {
  request: ModelRequest;
  size: PromptSize;
  /** An upper bound on the input tokens that any provider could count. */
  maxInputTokens: number;
}

const DETACHED = 'This only starts the work, which goes on by itself and tells the person how it ends.';

/** Tokens that providers add: role markers, and a preamble on how to call tools. */
const OVERHEAD = { plain: 32, withTools: 600 };

/** Builds the model request for a turn, or the error that prevents it. */
export function compose(
  manifest: Manifest,
  spec: ModelSpec,
  input: TurnInput,
  conversation: Conversation,
  tools: ToolEntries,
): Draft | { error: Failure } {
  const unknown = input.tools?.find((name) => !offersOf(manifest).some((tool) => tool.name === name));
  if (unknown) return { error: { code: 'unknown_tool', message: `${unknown} is not one of this agent's tools.` } };
  const isLong = conversation.messages.length > 2;
  if (input.compact && !isLong) return overflow('There is nothing to summarize.');

  const maxOutputTokens = input.maxOutputTokens ?? spec.maxOutputTokens;
  // Keep at least half of the window for the prompt, however large the output limit is.
  const window = spec.contextWindow ? Math.max(spec.contextWindow - maxOutputTokens, spec.contextWindow / 2) : Infinity;
  const request: Draft['request'] = {
    ...(input.compact
      ? compaction(conversation, input.compact, window)
      : continuation(manifest, input, conversation, tools)),
    format: spec.api === 'openai-responses' ? input.format : undefined,
    maxOutputTokens,
  };
  return { request, window, last: conversation.last, compactable: isLong && !input.resultLimit };
}

/** Bounds the tokens of a request, with its files as they are shown. Gives an error if it does not fit. */
export function measure(draft: Draft, spec: ModelSpec, showing?: Showing): Prompt | { error: Failure } {
  if (showing?.crowded && draft.compactable) return overflow('The files so far leave no room for the new ones.');
  const request: ModelRequest = showing ? { ...draft.request, messages: showing.messages } : draft.request;
  const media = showing?.media ?? [];
  const digestOf = (count: number) => fingerprint(media.slice(0, count).map(({ id }) => id));
  const bytes = Buffer.byteLength(JSON.stringify(request));
  const frame = fingerprint([spec.api, spec.model, request.instructions, request.tools]);
  // Upper bound: the provider's count for the previous request, plus one token per new byte.
  const { size, usage } = draft.last ?? {};
  const continues = size?.frame === frame && (!size.media || size.media.digest === digestOf(size.media.count));
  const known = continues && usage?.inputTokens ? { ...size, tokens: usage.inputTokens } : undefined;
  const newBytes = Math.max(bytes - (known?.bytes ?? 0), 0);
  const overhead = request.tools.length > 0 && !known ? OVERHEAD.withTools : OVERHEAD.plain;
  const ofNewMedia = (bound: 'most' | 'likely') =>
    media.slice(known?.media?.count).reduce((sum, each) => sum + each[bound], 0);

  const likelyTokens = Math.round((known?.tokens ?? 0) + newBytes / BYTES_PER_TOKEN + ofNewMedia('likely'));
  if (likelyTokens > draft.window)
    return overflow(`About ${likelyTokens} tokens do not fit the context of ${spec.model}.`);
  return {
    request,
    size: {
      bytes,
      frame,
      media: media.length > 0 ? { count: media.length, digest: digestOf(media.length) } : undefined,
    },
    maxInputTokens: (known?.tokens ?? 0) + newBytes + ofNewMedia('most') + overhead,
  };
}

function continuation(manifest: Manifest, input: TurnInput, conversation: Conversation, entries: ToolEntries) {
  const format =
    input.format && `Give your final answer as JSON and nothing else, to this schema: ${JSON.stringify(input.format)}`;
  const tools = offersOf(manifest).filter(({ name }) => input.tools?.includes(name));
  return {
    instructions: [input.instructions ?? manifest.instructions, format].filter(Boolean).join('\n\n') || undefined,
    messages: [...conversation.messages, ...conversation.additions(input, entries)],
    // Offer `read_result` from the first turn: adding it later would invalidate signed thinking and the prompt cache.
    tools: tools.length > 0 ? [...tools, READ_RESULT] : [],
  };
}

/** A digest of all that a manifest adds to a turn's request. The rest comes from the turn's input and the ledger. */
export function turnFrame(manifest: Manifest, input: TurnInput): string {
  const model = modelFrame(manifest, input.model ?? manifest.model ?? 'default');
  if (input.compact) return model;
  const tools = offersOf(manifest).filter(({ name }) => input.tools?.includes(name));
  return fingerprint([model, input.instructions ?? manifest.instructions, tools]);
}

/** A digest of a model's settings, without those that change neither the request nor who answers it. */
export function modelFrame({ models }: Manifest, name: string): string {
  const unsent = { price: undefined, retry: undefined, timeout: undefined, fallback: undefined };
  return fingerprint({ ...models[name], ...unsent });
}

/** The agent's tools and child agents, both offered to the model as tools. */
function offersOf({ tools, agents }: Manifest): ToolOffer[] {
  return [...tools, ...agents].map(({ name, description, input, ...rest }) => ({
    name,
    description: 'detached' in rest && rest.detached ? `${description} ${DETACHED}`.trim() : description,
    input,
  }));
}

function compaction({ messages }: Conversation, share: number, windowTokens: number) {
  const text = transcript(messages, share, share * windowTokens * (BYTES_PER_TOKEN - 1));
  return { instructions: COMPACTION_INSTRUCTIONS, messages: [{ role: 'user' as const, text }], tools: [] };
}

function overflow(message: string): { error: Failure } {
  return { error: { code: 'context_overflow', message } };
}
