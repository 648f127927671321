import type { AgentSettings } from '../../domain/mission/manifest.ts';
import { type Agent, type Child, defineAgent } from '../agent.ts';
import { Goal, toolLoop } from './tool-loop.ts';

/** A tool-loop agent with no code of its own, which can therefore run from its manifest alone. */
export function declaredAgent(
  settings: AgentSettings & Pick<Agent, 'concurrency'>,
  tools: string[],
  agents: Child[] = [],
): Agent {
  return {
    ...defineAgent({ ...settings, model: settings.model ?? 'default', tools, agents, input: Goal, ...toolLoop }),
    declared: true,
  };
}
