import { z } from 'zod';
import { type Caller, hasRole } from './identity.ts';
import type { Constraints } from './mission.ts';
import { Name, Slug } from './text.ts';
import { ApprovalRule, Owners } from './wait-rule.ts';

/** A tool that is not listed is open to every agent that declares it. Policy is never pinned: a change acts at once. */
export const Policy = z.strictObject({
  tools: z
    .record(Slug, z.strictObject({ agents: z.array(Slug).optional(), roles: z.array(Name).optional() }))
    .default({}),
  /** Who reviews a result under `constraints.requireReview`, and by when. */
  review: ApprovalRule.extend({ from: Owners.default(['role:operator']) }).prefault({}),
});
export type Policy = z.infer<typeof Policy>;

interface Asker {
  agent: string;
  requester: Caller;
  constraints: Constraints;
}

/** Why this mission may not call the tool, if it may not. */
export function refusal(policy: Policy, { agent, requester, constraints }: Asker, tool: string): string | undefined {
  const { agents, roles } = policy.tools[tool] ?? {};
  if (constraints.allowedTools?.includes(tool) === false) return `This mission's constraints do not allow ${tool}.`;
  if (agents?.includes(agent) === false) return `Policy does not allow the agent ${agent} to call ${tool}.`;
  if (roles && !hasRole(requester, ...roles)) {
    return `Policy allows ${tool} only for a requester with one of these roles: ${roles.join(', ')}.`;
  }
  return undefined;
}
