import type { EntryOf, Metered, ModelCall } from '../ledger/entry.ts';
import { COMPACTION_INSTRUCTIONS, withReferences } from '../models/compaction.ts';
import { Conversation, type ToolEntries } from '../models/conversation.ts';
import type { TurnInput, TurnResult } from '../models/turn.ts';
import type { Attributes, SpanDraft } from './span.ts';

/** The span of a model call. It holds only the new messages, so a trace grows linearly with the conversation. */
export function modelCallSpan(
  entry: EntryOf<'turn' | 'fetch'>,
  instructions: string | undefined,
  tools: ToolEntries,
): SpanDraft {
  const { step: key, name, startedAt: start, attempt, model, origin } = entry;
  const said = entry.kind === 'turn' ? saidInTurn(entry, instructions, tools) : saidInFetch(entry);
  if (origin || !model) return { key, name, type: 'span', ...said };
  const metadata = { ...said.metadata, attempt, estimated: isEstimated(entry) };
  return { key, name, type: 'generation', start, ...said, metadata, attributes: modelAttributes(entry) };
}

function saidInTurn({ input, result, error }: EntryOf<'turn'>, instructions: string | undefined, tools: ToolEntries) {
  return {
    input: promptOf(input, instructions, tools),
    output: result && completionOf(result),
    error,
    metadata: {
      conversation: input.conversation,
      tools: input.tools,
      finish: result?.finish,
      files: result?.shown?.map(({ as }) => as),
    },
  };
}

/** Omits a reply's raw body: it holds thinking, and streaming splits text into chunks that masks would miss. */
function saidInFetch({ input, result, text = '', calls = [], error }: EntryOf<'fetch'>) {
  const refusal = result && result.status >= 400 ? { code: `http_${result.status}`, message: result.body } : undefined;
  return {
    input: input.latest,
    output: text || calls.length > 0 ? completionOf({ text, calls }) : undefined,
    error: error ?? refusal,
    metadata: { path: input.path },
  };
}

/** True if the provider reported no usage. The mission is then charged its reservation, and the span shows none. */
export function isEstimated({ usage }: Metered): true | undefined {
  return usage ? undefined : true;
}

export function modelAttributes({ model, tokens, usage, firstTextAt }: ModelCall & Metered): Attributes {
  const { inputTokens = 0, outputTokens = 0, costUsd } = usage ?? {};
  return {
    'langfuse.observation.model.name': model,
    'langfuse.observation.completion_start_time': firstTextAt && JSON.stringify(firstTextAt),
    // Send zeros rather than omit the usage, or Langfuse would estimate it from the text.
    'langfuse.observation.usage_details': JSON.stringify({
      input: tokens?.input ?? inputTokens,
      cache_read_input_tokens: tokens?.cacheRead || undefined,
      cache_creation_input_tokens: tokens?.cacheWrite || undefined,
      output: outputTokens,
    }),
    'langfuse.observation.cost_details': costUsd ? JSON.stringify({ total: costUsd }) : undefined,
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.model': model,
    'gen_ai.usage.input_tokens': inputTokens,
    'gen_ai.usage.output_tokens': outputTokens,
    'gen_ai.usage.reasoning.output_tokens': tokens?.reasoning,
  };
}

/** In the shape of Chat Completions, which Langfuse shows as a conversation. */
function promptOf(input: TurnInput, instructions: string | undefined, tools: ToolEntries) {
  if (input.compact) return [{ role: 'system', content: COMPACTION_INSTRUCTIONS }];
  const results = input.results?.map((result) =>
    'step' in result && result.offset !== undefined
      ? { text: `[The result of ${result.step}, from character ${result.offset}.]` }
      : result,
  );
  const system = input.instructions ?? instructions;
  return [
    ...(system ? [{ role: 'system', content: system }] : []),
    ...new Conversation()
      .additions({ ...input, results }, tools)
      .map((said) => ({ role: said.role, content: withReferences(said) })),
  ];
}

function completionOf({ text, calls }: Omit<TurnResult, 'finish'>) {
  const toolCalls = calls.map(({ id, ...call }) => ({ id, type: 'function', function: call }));
  return { role: 'assistant', content: text, tool_calls: calls.length > 0 ? toolCalls : undefined };
}
