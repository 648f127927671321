import type { AgentSettings } from '../domain/manifest.ts';
import { type Agent, defineAgent } from './agent.ts';
import { Goal, toolLoop } from './tool-loop.ts';

/** An agent with no code of its own. Its settings are all of it, so it can run from a manifest alone. */
export function declaredAgent(settings: AgentSettings, tools: string[]): Agent {
  return {
    ...defineAgent({ ...settings, model: settings.model ?? 'default', tools, input: Goal, ...toolLoop }),
    declared: true,
  };
}
