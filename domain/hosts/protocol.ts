// What a host may send. docs/reference/host-protocol.md describes both directions.
import { z } from 'zod';
import { Failure } from '../base/failure.ts';
import { JsonSchema } from '../base/schema.ts';
import type { MissionFiles } from '../files/file.ts';

export const PROTOCOL = 1;
export const MAX_MESSAGE_BYTES = 64_000_000;
/** Steps that one run has asked for, and that have no outcome yet. */
export const MAX_OPEN_ASKS = 10_000;
const MAX_DEFINITIONS = 1000;

const Names = z.array(z.string()).default([]);

/** The other fields are options of `defineAgent`, which checks them. */
export const ListedAgent = z.looseObject({
  name: z.string(),
  version: z.string(),
  input: JsonSchema,
  tools: Names,
  agents: Names,
});
export type ListedAgent = z.infer<typeof ListedAgent>;

/** The other fields are options of `defineTool`, which checks them. `computed` marks a rule that the host's code completes. */
export const ListedTool = z.looseObject({
  name: z.string(),
  input: JsonSchema,
  approval: z.looseObject({ computed: z.boolean().optional() }).optional(),
});
export type ListedTool = z.infer<typeof ListedTool>;

export const Listing = z.object({
  protocol: z.literal(PROTOCOL, `must be ${PROTOCOL}: install the kit of this release`),
  agents: z.array(ListedAgent).max(MAX_DEFINITIONS),
  tools: z.array(ListedTool).max(MAX_DEFINITIONS),
  /** The files that `godwit dev` watches. */
  sources: z.array(z.string()).max(10_000).default([]),
});
export type Listing = z.infer<typeof Listing>;

/** How a host's code ended. `kind` says that a tool refused, or did nothing and may be retried. */
export const HostOutcome = z.object({
  result: z.unknown().optional(),
  error: z
    .object({
      ...Failure.shape,
      kind: z.enum(['refused', 'retryable']).optional(),
      retryAfterMs: z.number().min(0).optional(),
    })
    .optional(),
});
export type HostOutcome = z.infer<typeof HostOutcome>;

export const RunMessage = z.discriminatedUnion('method', [
  z.object({
    method: z.literal('run.ask'),
    params: z.object({ ask: z.int(), op: z.string(), args: z.record(z.string(), z.unknown()) }),
  }),
  z.object({ method: z.literal('run.withdraw'), params: z.object({ ask: z.int() }) }),
  z.object({ method: z.literal('run.end'), params: HostOutcome }),
]);
export type RunMessage = z.infer<typeof RunMessage>;

export interface ScopeOwner {
  files?: MissionFiles;
  onMessage?(message: RunMessage): void;
  onLost?(error: Error): void;
}

/** One run or one tool call on a connection. Once it is closed, whatever the host sends about it is ignored. */
export interface Scope {
  /** Rejects with `HostDown` if the connection is lost first. */
  request(method: string, params?: object, timeoutMs?: number): Promise<unknown>;
  close(): void;
}

/** One connection to a host. */
export interface Session {
  open(owner: ScopeOwner): Scope;
}
