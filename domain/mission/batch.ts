import { z } from 'zod';
import { Problem } from '../base/problem.ts';
import { Name } from '../base/text.ts';
import { answersTo, type BlockCause } from '../waits/block.ts';
import type { Wait } from '../waits/wait.ts';
import { MissionFilter } from './filter.ts';
import { hasEnded, Mission } from './mission.ts';

export const MAX_BATCH = 10_000;

export const BatchAction = z.enum(['retry', 'cancel', 'pause', 'resume', 'migrate']);
export type BatchAction = z.infer<typeof BatchAction>;

/** Strict and never empty, so that no slip matches every mission. */
export const BatchFilter = z
  .strictObject({
    ...MissionFilter.shape,
    status: MissionFilter.shape.status.refine(
      (status) => !status || !hasEnded(status),
      'must be open, since a batch cannot act on a mission that has ended. Fork a failed mission to try it again',
    ),
    overdue: z.boolean().optional(),
    ids: z.array(Name).min(1).max(1000).optional().describe('only these missions'),
  })
  .refine((filter) => Object.values(filter).flat().some(Boolean), 'must narrow the missions by at least one field')
  .meta({ id: 'BatchFilter' });
export type BatchFilter = z.infer<typeof BatchFilter>;

const Command = z.object({
  reason: z.string().trim().min(1).max(1000).describe("Recorded in each mission's ledger, with the batch's author."),
  perSecond: z.number().min(0.01).max(1000).default(20).describe('The most missions to act on in a second.'),
  abort: z.boolean().optional().describe('For `cancel`: also interrupt the calls in flight.'),
  version: Name.optional().describe("For `migrate`. Default: each agent's current one."),
  restart: z.boolean().optional().describe('For `migrate`: undo the step in progress and begin it again.'),
});

/** What a worker needs to act on each mission. `blocked` is the filter's. */
export type BatchCommand = z.infer<typeof Command> & { blocked?: BlockCause };

const ONLY_FOR = { abort: 'cancel', version: 'migrate', restart: 'migrate' } as const;

export const BatchRequest = z
  .strictObject({
    action: BatchAction,
    filter: BatchFilter,
    ...Command.shape,
    dryRun: z.boolean().optional().describe('Only count what the filter matches.'),
    atMost: z.int().min(0).optional().describe('Refuse the batch if more match than this, such as a dry run counted.'),
  })
  .superRefine((request, context) => {
    for (const [field, action] of Object.entries(ONLY_FOR)) {
      if (field in request && request.action !== action)
        context.addIssue({ code: 'custom', path: [field], message: `goes only with the action ${action}` });
    }
  })
  .meta({ id: 'BatchRequest' });
export type BatchRequest = z.input<typeof BatchRequest>;

export const BatchReceipt = z
  .object({
    id: z.string().nullable().describe('Null for a dry run, which stores nothing.'),
    matched: z.number(),
    sample: z
      .array(Mission.pick({ id: true, agent: true, status: true, requester: true }))
      .optional()
      .describe('For a dry run: the first ten.'),
  })
  .meta({ id: 'BatchReceipt' });
export type BatchReceipt = z.infer<typeof BatchReceipt>;

export const BatchStatus = z.enum(['running', 'completed', 'stopped']);
export type BatchStatus = z.infer<typeof BatchStatus>;

export const BatchSummary = z
  .object({
    id: z.string(),
    action: BatchAction,
    filter: z
      .record(z.string(), z.unknown())
      .optional()
      .describe('Absent once one of its missions is erased or expired.'),
    ...Command.shape,
    by: z.string(),
    status: BatchStatus.describe('`completed` once every mission has had its turn, whether or not some failed.'),
    stoppedBy: z.string().optional(),
    matched: z.number(),
    done: z.number(),
    unchanged: z.number().describe('There was nothing to do, as for a retry of a mission that is no longer blocked.'),
    failed: z.number(),
    remaining: z.number().describe('Those that have not had their turn. In a stopped batch they never will.'),
    createdAt: z.string(),
    endedAt: z.string().optional(),
  })
  .meta({ id: 'BatchSummary' });
export type BatchSummary = z.infer<typeof BatchSummary>;

export const Batch = BatchSummary.extend({
  failures: z
    .array(z.object({ missionId: z.string(), code: z.string(), message: z.string() }))
    .describe('In the order of the batch. Those of erased missions are left out.'),
}).meta({ id: 'Batch' });
export type Batch = z.infer<typeof Batch>;

/** The causes for which a retry needs a person's check first, and what it would do without one. */
const RISKS: Partial<Record<BlockCause, string>> = {
  outcome_unknown: 'may repeat a call that took effect',
  effect_repeats: 'repeats an effect of the mission that it was forked from',
  effect_stands: 'goes on as if an effect had been undone',
  ledger_behind: 'repeats steps that may have run',
};

/** The blocks of one mission that a batch answers with `retry`. Throws if it must leave the mission to a person. */
export function blocksToRetry(blocks: Wait[], named: BlockCause | undefined): Wait[] {
  const chosen = blocks.filter(({ label }) => !named || label === named);
  for (const block of chosen) {
    const risk = !named && RISKS[block.label as BlockCause];
    const state = `It is blocked as ${block.label}${block.call ? ` at ${block.call.tool}` : ''}`;
    if (risk) {
      const advice = `Check it first, and then retry it alone or with the filter blocked=${block.label}.`;
      throw new Problem('conflict', `${state}, so a retry ${risk}. ${advice}`);
    }
    if (!answersTo(block).safeParse({ action: 'retry' }).success)
      throw new Problem('conflict', `${state}, which a retry does not mend. Answer its wait ${block.id}.`);
  }
  return chosen;
}
