import { z } from 'zod';
import { Failure } from '../base/failure.ts';
import { Name, Slug } from '../base/text.ts';
import { Budget, Usage } from '../budget/budget.ts';
import { Queued } from '../limits/limit.ts';
import { Wait } from '../waits/wait.ts';
import { CompensationReport } from './compensation.ts';
import { Constraints } from './constraints.ts';
import { Labels } from './label.ts';

const OPEN = ['queued', 'running', 'waiting', 'paused', 'blocked'] as const;
const ENDED = ['completed', 'failed', 'cancelled'] as const;

export const MissionStatus = z.enum([...OPEN, ...ENDED]);
export type MissionStatus = z.infer<typeof MissionStatus>;
export type OpenStatus = (typeof OPEN)[number];
export type EndStatus = (typeof ENDED)[number];

export function hasEnded(status: MissionStatus): status is EndStatus {
  return ENDED.some((ended) => ended === status);
}

export function isMoving(status: MissionStatus): boolean {
  return status === 'queued' || status === 'running';
}

export const Submission = z
  .strictObject({
    agent: Slug,
    input: z.unknown().optional(),
    version: Name.optional(),
    key: Name.optional().describe('A business key. An agent has at most one open mission for each.'),
    threadId: Name.optional(),
    labels: Labels.optional(),
    budget: Budget.optional(),
    constraints: Constraints.optional(),
  })
  .meta({ id: 'Submission' });
export type Submission = z.infer<typeof Submission>;

export const Retrying = z
  .object({
    missionId: z.string().describe('The mission itself, or one of its children.'),
    step: z.string(),
    name: z.string().describe('The tool, or the model.'),
    attempt: z.number().describe('The attempt that failed last.'),
    error: Failure,
    retryAt: z.string().describe('When the next attempt is due. It is in the past while that is being made.'),
  })
  .meta({ id: 'Retrying' });
export type Retrying = z.infer<typeof Retrying>;

export const CallInFlight = z
  .object({ step: z.string(), name: z.string().describe('The tool.'), startedAt: z.string() })
  .meta({ id: 'CallInFlight' });
export type CallInFlight = z.infer<typeof CallInFlight>;

export const Mission = z
  .object({
    id: z.string(),
    agent: z.string(),
    version: z.string(),
    key: z.string().optional().describe('Its business key.'),
    threadId: z.string(),
    parentId: z.string().optional(),
    forkOf: z.string().optional(),
    forked: z.object({ by: z.string().optional(), reason: z.string().optional() }).optional(),
    requester: z.string(),
    status: MissionStatus,
    cancelling: z.literal(true).optional().describe('It was cancelled, and is finishing its calls or undoing them.'),
    refusal: z
      .enum(['rejected', 'expired'])
      .optional()
      .describe('It completed, but the last thing that it asked for was rejected, or not given in time.'),
    input: z.unknown(),
    amended: z
      .record(z.string(), z.unknown())
      .optional()
      .describe('Up to 20 fields of `input` that a correction or an approved edit changed. Long values are cut short.'),
    result: z.unknown().optional(),
    error: Failure.optional(),
    compensation: CompensationReport.optional(),
    waits: z.array(Wait).describe('The open ones, with those of its children that are not detached.'),
    waitsOmitted: z.number().optional().describe('Further open waits, past 8 MB of them. `GET /v1/waits` lists all.'),
    retrying: z
      .array(Retrying)
      .optional()
      .describe("Up to 10 calls that have failed and will be tried again, its children's included. Absent if none."),
    queued: z
      .array(Queued)
      .optional()
      .describe("Up to 10 calls and missions that wait for a limit, its children's included. Absent if none."),
    usage: Usage.describe("Its own and its children's."),
    estimated: Usage.describe(
      'The part of `usage` that is reserved for calls in flight, or charged for calls of unknown size.',
    ),
    budget: Budget,
    labels: z.record(z.string(), z.string()).describe('Those of its submission, and those added since.'),
    traceId: z.string(),
    links: z.object({ temporal: z.string(), langfuse: z.string().optional(), portal: z.string() }),
    createdAt: z.string(),
    updatedAt: z.string(),
    expiresAt: z
      .string()
      .optional()
      .describe('When its retention runs out. Absent while it is open, or goes with its parent.'),
  })
  .meta({ id: 'Mission' });
export type Mission = z.infer<typeof Mission>;

export const SubmittedMission = Mission.extend({
  existing: z.literal(true).optional().describe('It was already open with this key. The new input was not used.'),
}).meta({ id: 'SubmittedMission' });
export type SubmittedMission = z.infer<typeof SubmittedMission>;

export const ControlledMission = Mission.extend({
  unchanged: z
    .literal(true)
    .optional()
    .describe('It was paused, resumed, cancelled or labelled already. Nothing was recorded.'),
}).meta({ id: 'ControlledMission' });
export type ControlledMission = z.infer<typeof ControlledMission>;

/** The mission's database row, as of ledger position `head`. */
export interface MissionRow {
  head: number;
  /** The hash of its manifest. */
  pinned: string;
  status: MissionStatus;
  usage: Usage;
  estimated: Usage;
  budget: Budget;
}
