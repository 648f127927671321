import { z } from 'zod';
import { GrantRule } from './grant.ts';
import { type Caller, hasRole } from './identity.ts';

import { Name, Slug } from './text.ts';
import { ApprovalRule, Owners } from './wait-rule.ts';

/** A tool that is not listed is open to every agent that declares it. Policy is never pinned: a change acts at once. */
export const Policy = z.strictObject({
  tools: z
    .record(Slug, z.strictObject({ agents: z.array(Slug).optional(), roles: z.array(Name).optional() }))
    .default({}),
  /** What `ctx.request` may be given. The first rule that covers a request decides it. */
  requests: z.array(GrantRule).default([]),
  /** Who reviews a result under `constraints.requireReview`, and by when. */
  review: ApprovalRule.extend({ from: Owners.default(['role:operator']) }).prefault({}),
});
export type Policy = z.infer<typeof Policy>;

interface Asker {
  agent: string;
  requester: Caller;
}

/** Why policy keeps this mission from the tool, if it does. */
export function refusal(policy: Policy, { agent, requester }: Asker, tool: string): string | undefined {
  const { agents, roles } = policy.tools[tool] ?? {};

  if (agents?.includes(agent) === false) return `Policy does not allow the agent ${agent} to call ${tool}.`;
  if (roles && !hasRole(requester, ...roles)) {
    return `Policy allows ${tool} only for a requester with one of these roles: ${roles.join(', ')}.`;
  }
  return undefined;
}
