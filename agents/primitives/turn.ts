import { z } from 'zod';
import { parseKeepingDigits } from '../../domain/base/digits.ts';
import { isError, messageOf, StepError } from '../../domain/base/failure.ts';
import { parseJson } from '../../domain/base/json.ts';
import { describeErrors, fieldErrors } from '../../domain/base/problem.ts';
import { toJsonSchema, withoutRounding } from '../../domain/base/schema.ts';
import { FileRef, MAX_FILES } from '../../domain/files/file.ts';
import type { ShownFile } from '../../domain/models/media.ts';
import type { ToolCall } from '../../domain/models/model.ts';
import {
  type CallResult,
  READ_RESULT,
  RESULT_LIMIT,
  type TurnInput,
  type TurnResult,
} from '../../domain/models/turn.ts';
import type { Agent } from '../agent.ts';
import type { Handle } from '../context.ts';
import { checked, nameOf } from '../runner/primitives.ts';
import type { Tool } from '../tool.ts';

export interface TurnOptions {
  /** The user message. */
  prompt?: string;
  /** Shown with the prompt: images and PDFs as they are if the model takes them, and other files as their text. */
  files?: readonly FileRef[];
  /** One result per call of the previous turn, in order, as `runCalls` returns them. */
  results?: CallResult[];
  /** Default `main`. A turn sees the earlier turns of its own conversation, and no other's. */
  conversation?: string;
  /** Defaults to the agent's instructions. */
  instructions?: string;
  /** The name of a configured model. Defaults to the agent's model. */
  model?: string;
  /** The agent's tools and child agents that the model may call. The turn returns the calls and does not run them. */
  tools?: readonly (Tool | Agent | string)[];
  maxOutputTokens?: number;
  /** Throws a `StepError` instead of blocking for an operator, as when retries or credit are exhausted. */
  optional?: boolean;
}

export interface OutputOptions<Output extends z.ZodType> extends TurnOptions {
  output: Output;
  /** The most extra turns in which the model may repair an answer that fails the schema. Default 2. */
  repairs?: number;
}

/** A tool call from the model. One with an `error` is malformed: answer it with the error, and do not run it. */
export type RequestedCall = { name: string; input: unknown; error?: string };

export interface Turn<Output = undefined> {
  text: string;
  calls: RequestedCall[];
  finish: TurnResult['finish'];
  /** How the model was shown each of `files`, and each file in `results`. Absent if there were none. */
  shown?: ShownFile[];
  /** Set if an `output` schema was given and the model made no call. */
  output: Output;
}

/** Asks for one model call, as one step. */
export type AskModel = (input: TurnInput) => Handle<TurnResult>;

type Parse = (json: string) => unknown;

/** Validates the options that an untyped caller could get wrong, which would otherwise fail later in the worker. */
const Checked = z
  .object({
    prompt: z.string(),
    files: z.array(FileRef).max(MAX_FILES),
    results: z.array(
      z.union([z.object({ step: z.string() }), z.object({ text: z.string() })], 'must be as runCalls gives it'),
    ),
    conversation: z.string(),
    instructions: z.string(),
    model: z.string(),
    maxOutputTokens: z.int().min(1),
    repairs: z.int().min(0),
    optional: z.boolean(),
  })
  .partial();

/** Retries after a context overflow: the share of the conversation to summarize, and the cap on each tool result. */
const SHRINKING = [
  { share: 0.8, resultLimit: undefined },
  { share: 0.4, resultLimit: RESULT_LIMIT / 5 },
  { share: 0.1, resultLimit: RESULT_LIMIT / 40 },
];

/** `ctx.turn`: one model call, and more only to compact the conversation or to repair the output. */
export async function takeTurn(ask: AskModel, options: TurnOptions & Partial<OutputOptions<z.ZodType>>) {
  const { prompt, results, conversation = 'main', instructions, model, maxOutputTokens, output, repairs = 2 } = options;
  checked('ctx.turn', Checked, options);
  const tools = options.tools?.map(nameOf);
  const format = output && toJsonSchema(output);
  const common = { conversation, instructions, model, maxOutputTokens, tools, format, optional: options.optional };

  let input: TurnInput = { ...common, prompt, results, files: options.files?.length ? [...options.files] : undefined };
  let shown: ShownFile[] | undefined;
  for (let repaired = 0; ; repaired++) {
    const { step, text, calls, finish, exact, ...rest } = await askWithinContext(ask, input);
    shown ??= rest.shown;
    const parse = exact ? parseKeepingDigits : JSON.parse;
    const turn: Turn<unknown> = {
      text,
      calls: calls.map((call) => read(call, tools, finish, parse)),
      finish,
      output: undefined,
      ...(shown && { shown }),
    };
    if (!output || calls.length > 0) return turn;
    const parsed = parseOutput(output, text, parse);
    if ('output' in parsed) return { ...turn, ...parsed };
    if (repaired >= repairs) {
      throw new StepError(step, { code: 'invalid_output', message: `The model's answer is not valid: ${parsed.flaw}` });
    }
    input = { ...common, prompt: `That answer is not valid: ${parsed.flaw}\nReply again, with only the JSON.` };
  }
}

async function askWithinContext(ask: AskModel, input: TurnInput): Promise<TurnResult & { step: string }> {
  const { conversation, model, optional } = input;
  let handle = ask(input);
  let summary: TurnResult | undefined;
  for (const { share, resultLimit } of SHRINKING) {
    if (await handle.catch(unlessOverflow)) break;
    const earlier = summary;
    summary ??= await ask({ conversation, model, optional, compact: share }).catch(unlessOverflow);
    // Retry only if there is a new summary, or there are results or files to shorten.
    if (summary !== earlier || (resultLimit && (input.results?.length || input.files)))
      handle = ask({ ...input, resultLimit });
  }
  return { ...(await handle), step: handle.id };
}

function unlessOverflow(error: unknown): undefined {
  if (!isError(error, 'StepError') || error.code !== 'context_overflow') throw error;
}

function read(
  { name, arguments: text }: ToolCall,
  tools: string[] = [],
  finish: Turn['finish'],
  parse: Parse,
): RequestedCall {
  const malformed = (error: string) => ({ name, input: text, error });
  if (finish === 'length') return malformed('Your reply was cut off at its output limit, so this call was not made.');
  if (!tools.includes(name) && name !== READ_RESULT.name) {
    return malformed(`There is no tool ${name}. The tools are: ${tools.join(', ') || 'none'}.`);
  }
  try {
    const input = parse(text.trim() || '{}');
    return input === null ? malformed('The arguments are null. Send a JSON object.') : { name, input };
  } catch (error) {
    return malformed(`The arguments are not valid JSON: ${messageOf(error)}`);
  }
}

/** Models often wrap JSON in a code fence, or in a sentence. */
function parseOutput(schema: z.ZodType, text: string, parse: Parse): { output: unknown } | { flaw: string } {
  const fenced = /```(?:json)?\s*([\s\S]*?)```/i.exec(text)?.[1];
  const braced = text.slice(text.search(/[{[]/), Math.max(text.lastIndexOf('}'), text.lastIndexOf(']')) + 1);
  for (const candidate of [text, fenced ?? '', braced]) {
    const value = parseJson(candidate, parse);
    if (value === undefined) continue;
    const parsed = withoutRounding(schema, value).safeParse(value);
    return parsed.success ? { output: parsed.data } : { flaw: describeErrors(fieldErrors(parsed.error)) };
  }
  return { flaw: 'it is not JSON.' };
}
