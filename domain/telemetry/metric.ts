import { clock } from '../base/clock.ts';
import type { Entry, Metered } from '../ledger/entry.ts';
import { isMadeCall } from '../ledger/kinds.ts';

/** What an API and a worker each say about their own process. */
const PROCESS_METRICS = {
  godwit_clock_offset_seconds: ['gauge', "How far PostgreSQL's clock is ahead of this process's."],
} as const;

/** What `/metrics` serves. Labels hold the names of agents, tools and models, and nothing of any one mission. */
export const METRICS = {
  godwit_missions: ['gauge', 'Open missions.'],
  godwit_missions_ended_total: ['counter', 'Missions that have ended.'],
  godwit_step_duration_seconds: ['histogram', 'Model and tool calls, from the last attempt to its record.'],
  godwit_failed_attempts_total: ['counter', 'Attempts that failed, and were retried or blocked their mission.'],
  godwit_tokens_total: ['counter', 'Tokens that providers have reported.'],
  godwit_cost_usd_total: ['counter', 'What those tokens cost.'],
  godwit_queued_calls: ['gauge', 'Calls that wait for a limit.'],
  godwit_oldest_queued_call_seconds: ['gauge', 'How long the oldest of them has waited.'],
  godwit_cap_spent_usd: ['gauge', 'What has been spent or reserved under a cap in this period, by all tenants.'],
  godwit_cap_used_ratio: ['gauge', "The share of its limit that a cap's fullest account has used."],
  godwit_cap_blocked_missions: ['gauge', 'Missions that a cap blocks.'],
  godwit_open_waits: ['gauge', 'Open waits.'],
  godwit_oldest_wait_seconds: ['gauge', 'The age of the oldest open wait.'],
  godwit_trigger_deliveries_total: ['counter', 'Requests that triggers have received.'],
  godwit_trigger_items_total: ['counter', 'The items in those that were accepted, by what became of them.'],
  godwit_chat_events_total: ['counter', 'Messages, presses and requests from chat platforms, by what became of them.'],
  godwit_chat_backlog: ['gauge', 'Chat events that have yet to be handled or replied to.'],
  godwit_chat_lag_seconds: ['gauge', 'The age of the oldest of them.'],
  godwit_events_expired_total: ['counter', 'Events that were kept for a key, and that no mission took.'],
  godwit_protocol_requests_total: ['counter', 'Requests over MCP, A2A, AG-UI and the AI SDK, by HTTP status.'],
  godwit_remote_tasks: ['gauge', 'Unfinished tasks that missions have given to remote A2A agents.'],
  godwit_delegations: ['gauge', 'Delegations in force.'],
  godwit_departures_pending: ['gauge', 'People who have left, and whose open waits have yet to be handed over.'],
  godwit_outbox_backlog: ['gauge', 'Entries that Temporal or the notifier has yet to hear of.'],
  godwit_outbox_lag_seconds: ['gauge', 'The age of the oldest of them.'],
  godwit_batch_missions_total: ['counter', 'Missions that have had their turn in a batch.'],
  godwit_batch_backlog: ['gauge', 'Missions that running batches have yet to act on.'],
  godwit_batch_lag_seconds: ['gauge', 'How long the batch that is furthest behind its pace has been due.'],
  godwit_evaluation_cases_total: ['counter', 'The cases of the evaluations whose reports were stored, by verdict.'],
  godwit_schedule_failing: ['gauge', 'Whether a schedule that is not paused could not start its latest mission.'],
  godwit_schedule_last_start_seconds: ['gauge', 'The Unix time of the latest tick that started a mission.'],
  godwit_file_store_bytes: ['gauge', 'The disk space that files take in PostgreSQL.'],
  godwit_unattached_file_bytes: ['gauge', 'The size of the files that no mission names yet.'],
  godwit_passages_pending: ['gauge', 'Passages that are not yet indexed by meaning.'],
  godwit_export_backlog: ['gauge', 'Missions with entries to export, and scores and deletions to send.'],
  godwit_export_lag_seconds: ['gauge', 'The age of the oldest of them.'],
  ...PROCESS_METRICS,
} as const;

/** The metrics that each worker serves about itself. */
export const WORKER_METRICS = {
  godwit_worker_activities: ['gauge', 'Activities that this worker is running.'],
  godwit_worker_slots: ['gauge', 'Activities that it may run at once.'],
  godwit_worker_dependency_up: ['gauge', 'Whether it can use PostgreSQL, and Temporal.'],
  godwit_worker_host_up: ['gauge', 'Whether it has a connection to each host.'],
  godwit_worker_host_runs: ['gauge', 'The runs that it has open in each host.'],
  godwit_worker_host_losses_total: ['counter', 'How often it has lost each host.'],
  ...PROCESS_METRICS,
} as const;
export type Metric = keyof typeof METRICS | keyof typeof WORKER_METRICS;

export interface Sample {
  metric: Metric;
  /** The rest of its line before the value, such as `_sum{kind="tool"}`. */
  series: string;
  value: number;
}

type Labels = Record<string, string>;

const BUCKETS = [0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, Infinity];

export function sample(metric: Metric, labels: Labels, value: number, suffix = ''): Sample {
  const quoted = (text: string) => JSON.stringify(text.toWellFormed().replace(/\p{Cc}/gu, ' '));
  const pairs = Object.entries(labels).map(([name, text]) => `${name}=${quoted(text)}`);
  return { metric, series: pairs.length > 0 ? `${suffix}{${pairs.join(',')}}` : suffix, value };
}

export const clockOffset = () => sample('godwit_clock_offset_seconds', {}, clock.offsetMs / 1000);

/** The counter increments for an entry. An entry that a fork reuses adds none. */
export function countsOf(agent: string, entry: Entry): Sample[] {
  if (entry.kind === 'ended') return [sample('godwit_missions_ended_total', { agent, status: entry.status }, 1)];
  if (!isMadeCall(entry) || entry.origin) return [];
  const model = entry.kind === 'tool' ? undefined : entry.model;
  const call = model ? { kind: 'model', name: model } : { kind: 'tool', name: entry.name };
  const spent = model ? spending({ agent, model }, entry) : [];
  if (entry.kind === 'failure') {
    return [...spent, sample('godwit_failed_attempts_total', { ...call, next: entry.blocks ? 'block' : 'retry' }, 1)];
  }
  return [...spent, ...duration(call, Math.max(Date.parse(entry.at) - Date.parse(entry.startedAt), 0) / 1000)];
}

function spending(labels: Labels, { usage }: Metered): Sample[] {
  return [
    sample('godwit_tokens_total', { ...labels, direction: 'input' }, usage?.inputTokens ?? 0),
    sample('godwit_tokens_total', { ...labels, direction: 'output' }, usage?.outputTokens ?? 0),
    sample('godwit_cost_usd_total', labels, usage?.costUsd ?? 0),
  ];
}

function duration(labels: Labels, seconds: number): Sample[] {
  const { metric, series } = sample('godwit_step_duration_seconds', labels, 0);
  const bucket = (most: number) => `_bucket${series.slice(0, -1)},le="${most === Infinity ? '+Inf' : most}"}`;
  return [
    ...BUCKETS.map((most) => ({ metric, series: bucket(most), value: seconds <= most ? 1 : 0 })),
    { metric, series: `_sum${series}`, value: seconds },
    { metric, series: `_count${series}`, value: 1 },
  ];
}

/** Prometheus's text format, which wants a histogram's buckets in rising order. */
export function toExposition(samples: Sample[], metrics: typeof METRICS | typeof WORKER_METRICS = METRICS): string {
  const rest = ({ series }: Sample) => series.replace(/,le="[^"]*"}$/, '}');
  const bound = ({ series }: Sample) => Number(/,le="([\d.]+)"}$/.exec(series)?.[1] ?? Number.MAX_VALUE);
  const sorted = samples.toSorted((a, b) => rest(a).localeCompare(rest(b)) || bound(a) - bound(b));
  const lines = Object.entries(metrics).flatMap(([name, [type, help]]) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...sorted.filter(({ metric }) => metric === name).map(({ series, value }) => `${name}${series} ${value}`),
  ]);
  return `${lines.join('\n')}\n`;
}
