import { z } from 'zod';
import { AgentError } from '../../domain/base/failure.ts';
import { MAX_FILES } from '../../domain/files/file.ts';
import { file } from '../../domain/files/schema.ts';
import { type CallResult, READ_RESULT } from '../../domain/models/turn.ts';
import type { Durable } from '../agent.ts';
import type { Context } from '../context.ts';
import type { RequestedCall } from '../primitives/turn.ts';
import { firstPrompt, followUps } from './first-prompt.ts';

export const Goal = z.object({
  goal: z.string().min(1).describe('What the agent is to do.'),
  files: z.array(file()).max(MAX_FILES).optional(),
});

export interface LoopState {
  /** Absent before the first turn. */
  results?: CallResult[];
  /** Consecutive rounds in which the model gave neither an answer nor a valid call. */
  wasted: number;
}

/** `truncated` says that the answer stopped at the model's output limit. */
export type LoopResult = { answer: string; truncated?: true };

const MAX_WASTED_ROUNDS = 5;

/** Error codes that mean the call was never made, as opposed to a failure of the tool. */
const MISTAKES = ['invalid_input', 'unknown_tool', 'forbidden', 'rejected', 'expired'];

const ReadResultInput = z.object({ id: z.string(), offset: z.number().int().min(0) });

/** The `init` and `step` of an agent that gives a model its goal and tools, and makes its calls until it answers. */
export const toolLoop: Durable<z.infer<typeof Goal>, LoopState, LoopResult> = {
  init: () => ({ wasted: 0 }),

  async step(ctx, state, { goal, files: given }) {
    const { prompt, files } = state.results
      ? followUps(ctx, await ctx.messages())
      : { prompt: firstPrompt(ctx, goal), files: given };
    const tools = [...ctx.agent.tools, ...ctx.agent.agents];
    const { text, calls, finish } = await ctx.turn({ prompt, files, results: state.results, tools });
    if (finish === 'refused') throw new AgentError(`The model refused. ${text}`.trim(), { code: 'model_refused' });
    if (calls.length === 0 && text.trim()) {
      const result: LoopResult = finish === 'length' ? { answer: text, truncated: true } : { answer: text };
      return { result, ifMessaged: { results: [], wasted: 0 } };
    }

    const { results, mistakes } = await runCalls(ctx, calls);
    const wasted = mistakes.length === calls.length ? state.wasted + 1 : 0;
    if (wasted < MAX_WASTED_ROUNDS) return { state: { results, wasted } };
    const last = mistakes.at(-1) ?? 'It gave no answer and made no call.';
    throw new AgentError(`The model got nothing done in ${wasted} turns. ${last}`, { code: 'model_stuck' });
  },
};

/** Runs a turn's calls concurrently. Pass `results` to the next turn: a failed call is reported there, not thrown. */
export async function runCalls(
  ctx: Context,
  calls: RequestedCall[],
): Promise<{ results: CallResult[]; mistakes: string[] }> {
  const mistakes: string[] = [];
  function refuse(text: string): CallResult {
    mistakes.push(text);
    return { text, isError: true };
  }

  async function run({ name, input, error }: RequestedCall): Promise<CallResult> {
    if (error) return refuse(error);
    if (name === READ_RESULT.name) {
      const { data } = ReadResultInput.safeParse(input);
      return data
        ? { step: data.id, offset: data.offset }
        : refuse('Give the id and the offset that the result named.');
    }
    const handle = ctx.agent.agents.includes(name) ? ctx.spawn(name, input) : ctx.invoke(name, input);
    await handle.catch(({ code, message }) => MISTAKES.includes(code) && mistakes.push(message));
    return { step: handle.lastStep };
  }
  return { results: await Promise.all(calls.map(run)), mistakes };
}
