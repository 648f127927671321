/** What the workflow and the rest of Godwit say to each other. All of it enters Temporal's history, so no content. */

export const WORKFLOW_TYPE = 'mission';
export const WAKE_SIGNAL = 'wake';

export interface WorkflowSettings {
  heartbeatTimeoutMs: number;
  /** The number of history events at which a run continues as new. */
  historyLimit: number;
}

export interface WorkflowInput extends WorkflowSettings {
  missionId: string;
  execution: 'stepwise' | 'blackbox';
  /** The longest ledger that any run has seen. */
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
  /** No other activity of the mission is in flight. */
  alone?: boolean;
}

export interface PendingStep {
  id: string;
  activity: 'invoke' | 'turn';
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
  /** The mission ends at the first `advance` that runs alone. */
  draining?: true;
  /** The ledger is shorter than the workflow had seen, and this reply is the newest all the same. */
  rewound?: true;
  /** The mission's last status. */
  ended?: string;
}
