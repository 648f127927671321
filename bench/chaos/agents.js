// The module that the workers of every release load.
import { Goal, toolLoop } from 'godwit';
import { bothWays, script } from './steps.js';

// Parents are apart, because an agent that may have children claims each call, and the others must not all do so.
const childless = [...bothWays('script', script), ...bothWays('loop', { ...toolLoop, input: Goal })];
export const agents = [...childless, ...bothWays('parent', { ...script, agents: childless })];
