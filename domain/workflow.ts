/** The payloads between the workflow and the rest of Godwit. They enter Temporal's history, so they hold no content. */

export const WORKFLOW_TYPE = 'mission';
export const TICK_WORKFLOW_TYPE = 'tick';
export const WAKE_SIGNAL = 'wake';
/** How a workflow fails when its mission has. The sweep tells that from any other failure by this text. */
export const MISSION_FAILED = 'The mission failed. Its ledger has the cause.';
/** The longest backoff between two attempts of an activity. */
export const LONGEST_RETRY_MS = 5000;

/** An activity that makes calls times out after this many heartbeat timeouts. Workers' pulses find a dead one after one. */
export const BACKSTOP_TIMEOUTS = 10;

/** What a heartbeat passes on. */
export interface HeartbeatDetails {
  /** The highest head seen, and when a worker last worked on the mission: for the next attempt. */
  head: number;
  at: number;
  /** When it was sent, by PostgreSQL's clock. */
  heardAt?: number;
}

export interface WorkflowSettings {
  heartbeatTimeoutMs: number;
  /** The number of history events at which a run continues as new. */
  historyLimit: number;
  /** With a trace id after it, the address of that trace in Langfuse. */
  tracesUrl?: string;
}

export interface WorkflowInput extends WorkflowSettings {
  missionId: string;
  execution: 'stepwise' | 'blackbox';
  /** The highest ledger position that any run has seen. */
  head: number;
  /** The position of the last child whose workflow was started. */
  launched?: number;
}

/** Names the entry for whoever reads the history. The workflow itself ignores it, and reads the ledger. */
export interface WakeSignal {
  seq: number;
  kind: string;
  waitId?: string;
}

export interface ActivityInput {
  missionId: string;
  head: number;
  launched: number;
  /** The digest of the display that the workflow already has. */
  shown?: string;
  /** No other activity of the mission is in flight. */
  alone?: boolean;
}

export interface PendingStep {
  id: string;
  activity: 'invoke' | 'turn';
  spanId: string;
}

/** How each search attribute is indexed. */
export const SEARCH_ATTRIBUTES = {
  GodwitTenant: 'KEYWORD',
  GodwitAgent: 'KEYWORD',
  GodwitStatus: 'KEYWORD',
  GodwitThread: 'KEYWORD',
  GodwitLabels: 'KEYWORD_LIST',
  GodwitAwaiting: 'KEYWORD_LIST',
} as const;
export type AttributeName = keyof typeof SEARCH_ATTRIBUTES;

/** What Temporal UI shows about a mission. */
export interface Display {
  digest: string;
  /** Markdown. */
  details: string;
  /** Absent while they are not registered, since an unknown one would stop the workflow. */
  attributes?: Record<AttributeName, string | string[]>;
}

export interface NewChild extends Pick<WorkflowInput, 'missionId' | 'execution'> {
  agent: string;
  position: number;
}

export interface Reply {
  head: number;
  steps: PendingStep[];
  /** Oldest first. */
  children?: NewChild[];
  /** When to advance again, in milliseconds since the epoch, even if nothing else happens. */
  wakeAt?: number;
  /** What falls due then. */
  wakeFor?: string;
  /** Only where it differs from the one that the workflow has. */
  display?: Display;
  /** The mission is stopping: run `advance` again once no activity is in flight. */
  draining?: true;
  /** The ledger is shorter than the workflow has seen, as after a restore. Accept this reply despite its lower head. */
  rewound?: true;
  /** The mission's last status. */
  ended?: string;
}

export interface TickInput {
  schedule: string;
  /** A hash of what Temporal was told, by which a worker sees that the schedule needs no update. */
  revision: string;
}

export interface TickReply {
  /** A `TickOutcome`, or why the tick does not count. */
  outcome: string;
  missionId?: string;
}

/** A mission's id is a UUID, which has the 128 bits of a trace id. */
export function traceIdOf(missionId: string): string {
  return missionId.replaceAll('-', '');
}

/** Where Langfuse shows a mission's trace, or one observation in it. */
export function langfuseLink({ tracesUrl }: WorkflowSettings, missionId: string, spanId?: string): string | undefined {
  return tracesUrl && `${tracesUrl}/${traceIdOf(missionId)}${spanId ? `?observation=${spanId}` : ''}`;
}

/** In Markdown, since Temporal UI makes no link of a bare address. */
export function traceDetails(settings: WorkflowSettings, missionId: string): string {
  const link = langfuseLink(settings, missionId);
  return link ? `[Open its trace in Langfuse](${link})` : `Trace id: ${traceIdOf(missionId)}`;
}
