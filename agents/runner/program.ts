import { isRecord, throughJson } from '../../domain/base/json.ts';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { withoutRounding } from '../../domain/base/schema.ts';
import type { Resumption } from '../../domain/ledger/entry.ts';
import type { Undo } from '../../domain/mission/compensation.ts';
import type { Agent, Program } from '../agent.ts';
import type { Context } from '../context.ts';
import type { Ending } from './run.ts';

/** Runs an agent's code from the start, or from a checkpoint, up to its next return. */
export async function runProgram(
  { input: schema, version }: Agent,
  program: Program<unknown, unknown, unknown>,
  ctx: Context,
  submitted: unknown,
  from: Resumption = {},
): Promise<Ending> {
  // Parse a copy for every run. Otherwise a mutation of the input would outlive a checkpoint, in one worker only.
  const input = throughJson(submitted);
  const parsed = withoutRounding(schema, input).safeParse(input);
  if (!parsed.success) {
    return { error: { code: 'invalid_input', message: Problem.invalid(fieldErrors(parsed.error, 'input')).message } };
  }
  if ('run' in program) return { result: (await program.run(ctx, parsed.data)) ?? null };

  let state = throughJson(from.state === undefined ? await program.init(parsed.data) : from.state);
  if (from.state !== undefined && from.version && from.version !== version && program.migrate)
    state = throughJson(program.migrate(state as never, from.version));
  const progress: unknown = await program.step(ctx, state, parsed.data);
  if (isRecord(progress) && 'result' in progress)
    return { result: progress.result ?? null, ifMessaged: progress.ifMessaged };
  if (isRecord(progress) && 'state' in progress) return { state: progress.state ?? null };
  throw new TypeError('step must return { state } to go on, or { result } to end the mission.');
}

/** Runs the saga's compensations in order, in place of the agent. A failed one does not stop the rest. */
export async function undo(ctx: Context, tasks: Undo[]): Promise<Ending> {
  for (const { tool, input } of tasks) await ctx.invoke(tool, input).catch(() => {});
  return { state: null };
}
