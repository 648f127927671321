import { z } from 'zod';
import type { FieldError } from '../base/problem.ts';
import { type JsonSchema, violations } from '../base/schema.ts';
import { Name, Slug } from '../base/text.ts';
import { Budget, DEFAULT_BUDGET } from '../budget/budget.ts';
import { type Caller, isAmong, Principal } from '../identity/identity.ts';
import { type ModelSpec, missingPrice } from '../models/turn.ts';
import type { Redaction } from '../tools/policy.ts';
import type { ToolSpec } from '../tools/tool.ts';
import type { ChildSpec } from './child.ts';
import { Retention } from './retention.ts';

export const Execution = z.enum(['stepwise', 'blackbox']);
export type Execution = z.infer<typeof Execution>;

export const AgentSettings = z.object({
  name: Slug,
  version: Name,
  description: z.string().default(''),
  execution: Execution.default('stepwise'),
  instructions: z.string().optional(),
  model: Slug.optional(),
  budget: Budget.default({}).transform((budget): Budget => ({ ...DEFAULT_BUDGET, ...budget })),
  access: z
    .strictObject({ start: z.array(Principal).default(['role:member']), read: z.array(Principal).default([]) })
    .prefault({}),
  retention: Retention.default('90d'),
  specialist: z.boolean().default(false),
});
export type AgentSettings = z.infer<typeof AgentSettings>;

/** Everything about an agent version except its code. Keyed by content, and pinned by each mission. */
export interface Manifest extends AgentSettings {
  mode: 'script' | 'durable';
  input: JsonSchema;
  tools: ToolSpec[];
  agents: ChildSpec[];
  /** The schema of each fact, for a planner agent. */
  facts?: Record<string, JsonSchema>;
  models: Record<string, ModelSpec>;
  /** The patterns of `policy.redact`, if there are any. */
  redact?: Redaction[];
  /** The agent has no code but the tool loop, and so runs on any worker. */
  declared: boolean;
  /** The configured host that runs its code. */
  host?: string;
}

export const AgentSummary = z
  .object({
    name: z.string(),
    version: z.string(),
    current: z.boolean(),
    mayStart: z.boolean().describe('Whether the caller may.'),
    description: z.string(),
    execution: Execution,
    mode: z.enum(['script', 'durable']),
    host: z.string().optional().describe('The host that runs its code, for an agent in another language.'),
    inputSchema: z.record(z.string(), z.unknown()),
    tools: z.array(z.string()),
    agents: z.array(z.string()),
    budget: Budget,
    retention: z.string(),
  })
  .meta({ id: 'Agent' });
export type AgentSummary = z.infer<typeof AgentSummary>;

export function summarize(caller: Caller, manifest: Manifest, current: boolean): AgentSummary {
  const { name, version, description, execution, mode, input: inputSchema, budget, retention } = manifest;
  const tools = manifest.tools.map((tool) => tool.name);
  return {
    name,
    version,
    current,
    mayStart: mayStart(caller, manifest),
    description,
    execution,
    mode,
    host: manifest.host,
    inputSchema,
    tools,
    agents: manifest.agents.map((agent) => agent.name),
    budget,
    retention,
  };
}

/** A hosted agent takes long integers, since its language does not round them. */
export function inputErrors({ input: schema, host }: Manifest, input: unknown): FieldError[] {
  return violations(schema, input, 'input', { exact: host !== undefined });
}

export function mayStart(caller: Caller, manifest: Manifest): boolean {
  return caller.roles.includes('admin') || isAmong(caller, manifest.access.start);
}

/** Why this budget cannot be enforced for this agent, or undefined if it can. */
export function unenforceable({ model, models }: Manifest, budget: Budget): string | undefined {
  return model && budget.costUsd !== undefined ? missingPrice(models, model) : undefined;
}

export function describeStarters({ name, access }: Manifest): string {
  return `Only these may start ${name}: ${access.start.join(', ')}.`;
}
