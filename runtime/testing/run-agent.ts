import type { z } from 'zod';
import type { Agent } from '../../agents/agent.ts';
import type { Tool } from '../../agents/tool.ts';
import type { Submission } from '../../domain/mission/mission.ts';
import type { ToolContext } from '../../domain/tools/tool.ts';
import type { TestMission } from './mission.ts';
import type { TestPerson } from './people.ts';
import type { Script } from './script.ts';

export interface RunOptions extends Pick<Submission, 'budget' | 'constraints' | 'labels' | 'key'> {
  /** The scripted replies of every model. Without it there is no model, unless one is configured or named. */
  model?: Script;
  /** Code to run in place of a tool's own. Its schema, approval and retries stay as they are. */
  tools?: Record<string, Replacement>;
  /** The directory, by id. */
  people?: Record<string, TestPerson>;
  /** The requester's id. */
  as?: string;
  /** When the mission starts. Default: the real time. */
  now?: string | Date;
  /** The path of a godwit.yaml, or what one would hold. */
  config?: string | object;
  /** Agents and tools that the agent references only by name. */
  definitions?: (Agent | Tool)[];
}

/** Declared as a method, whose parameters are bivariant, so that the function may narrow its input's type. */
export type Replacement = { run(input: unknown, context: ToolContext): unknown }['run'];

/**
 * Runs a mission on Godwit's own engine until it ends or waits, with no servers to start and nothing to close.
 * It rejects with a `ReplayError` if the agent would do something else after a crash.
 *
 * @example
 * const mission = await runAgent(refunder, { order: 'A-1', amount: 500 }, { model: ['Refunded.'] });
 * await mission.approve();
 * assert.equal(mission.status, 'completed');
 */
export async function runAgent<Input extends z.ZodType = z.ZodUnknown, Result = unknown>(
  agent: Agent<Input, Result> | string,
  input?: z.input<Input>,
  options: RunOptions = {},
): Promise<TestMission<Result>> {
  // Import lazily: the engine loads while the database starts, and a test of only the model server needs neither.
  const { startPglite } = await import('./pglite.ts');
  const [, { startMission }] = await Promise.all([startPglite(), import('./start.ts')]);
  return startMission(agent, input, options) as Promise<TestMission<Result>>;
}
