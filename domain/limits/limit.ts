import { z } from 'zod';
import { Duration, toMs } from '../base/duration.ts';

/** Each call in the window is a row, which is counted before the next call. */
const MAX_CALLS = 100_000;
const LONGEST_WINDOW = '31d';

function readRate(text: string): { calls: number; windowMs: number } | undefined {
  const [, calls, span = ''] = /^(\d+) ?\/ ?(.+)$/.exec(text) ?? [];
  const window = Duration.safeParse(/^\d/.test(span) ? span : `1${span}`).data;
  return window === undefined ? undefined : { calls: Number(calls), windowMs: toMs(window) };
}

const RATE_FORM = 'must be a rate such as 5/s, 500/m, 100/10s, 2000/h or 10000/d';

const Rate = z.string(RATE_FORM).superRefine((text, context) => {
  const rate = readRate(text);
  if (!rate) context.addIssue(RATE_FORM);
  else if (rate.calls < 1 || rate.calls > MAX_CALLS) context.addIssue(`must allow 1 to ${MAX_CALLS} calls`);
  else if (rate.windowMs < 1 || rate.windowMs > toMs(LONGEST_WINDOW))
    context.addIssue(`must be over a time above 0 and at most ${LONGEST_WINDOW}`);
});

/** How many calls, or missions, may go on at once across all workers. */
export const Concurrency = z.int().min(1).max(MAX_CALLS);

/** The `limit` of a tool, a model or a server. It is not pinned: the deployed one applies to every mission. */
export const Limit = z
  .strictObject({ rate: Rate.optional(), concurrency: Concurrency.optional() })
  .refine(({ rate, concurrency }) => rate || concurrency, 'needs a rate, a concurrency or both');
export type Limit = z.infer<typeof Limit>;

/**
 * A counting semaphore that all workers share. A call takes one place in each of its pools. A place in a rate's pool
 * comes back `windowMs` after the call has reached its server, and any other when the call ends.
 */
export interface Pool {
  name: string;
  size: number;
  windowMs?: number;
}

/** The limits that a worker was deployed with. */
export interface DeployedLimits {
  /** The pools of each queue of calls, which is named `tool:NAME` or `model:NAME`. */
  calls: ReadonlyMap<string, Pool[]>;
  /** How many missions of each agent may move at once. */
  missions: ReadonlyMap<string, number>;
}

export function poolsOf(owner: string, { rate, concurrency }: Limit = {}): Pool[] {
  const { calls, windowMs } = readRate(rate ?? '') ?? {};
  return [
    ...(calls ? [{ name: `${owner} rate`, size: calls, windowMs }] : []),
    ...(concurrency ? [{ name: `${owner} concurrency`, size: concurrency }] : []),
  ];
}

const QueueName = z.string().describe('`tool:NAME`, `model:NAME`, `agent:NAME` or `cap:NAME`.');

/** On the entry of an attempt that had to wait: for what, and since when. It waited until its `startedAt`. */
export interface TimeQueued {
  for: string;
  since: string;
}

export const Queued = z
  .object({
    missionId: z.string().describe('The mission itself, or one of its children.'),
    step: z.string().optional().describe('Absent where the whole mission is queued.'),
    for: QueueName,
    since: z.string(),
  })
  .meta({ id: 'Queued' });
export type Queued = z.infer<typeof Queued>;
