import type { Failure } from '../base/failure.ts';
import type { FieldError } from '../base/problem.ts';
import type { Budget, Usage } from '../budget/budget.ts';
import type { FileRef } from '../files/file.ts';
import type { Actor, Caller, Names } from '../identity/identity.ts';
import type { CapBlock, CapWarning } from '../limits/cap.ts';
import type { TimeQueued } from '../limits/limit.ts';
import type { OpenChild, Parent } from '../mission/child.ts';
import type { CompensationReport, Stop, Undo, UndoPlan } from '../mission/compensation.ts';
import type { Constraints } from '../mission/constraints.ts';
import type { CancelRequest, ControlRequest, CorrectRequest } from '../mission/control.ts';
import type { Fork, Reuse } from '../mission/fork.ts';
import type { EndStatus, OpenStatus } from '../mission/mission.ts';
import type { FetchInput, FetchResult } from '../models/fetch.ts';
import type { ModelReply, ToolCall } from '../models/model.ts';
import type { PromptSize } from '../models/prompt.ts';
import type { TurnInput, TurnResult } from '../models/turn.ts';
import type { SpanRef } from '../telemetry/traceparent.ts';
import type { ThreadContext } from '../threads/thread.ts';
import type { Grant } from '../tools/grant.ts';
import type { ToolSpec } from '../tools/tool.ts';
import type { BlockCause } from '../waits/block.ts';
import type { Counted, Decision, Need, SettledStatus, WaitSummary, WaitTerms } from '../waits/wait.ts';
import type { ViewChange } from './branch.ts';

/** The step that an entry belongs to, and a digest of what the agent asked of it. */
export interface StepRef {
  step: string;
  name: string;
  fingerprint: string;
}

export interface Outcome {
  result?: unknown;
  error?: Failure;
}

/** A mission's usage is the sum over its entries of `usage` and `reserved`, less `released`. */
export interface Metered {
  usage?: Partial<Usage>;
  reserved?: Partial<Usage>;
  released?: Partial<Usage>;
}

/** What is known of a model call that was made. */
export interface ModelCall extends Partial<Pick<ModelReply, 'model' | 'tokens' | 'native'>> {
  attempt?: number;
  size?: PromptSize;
  startedAt?: string;
  queued?: TimeQueued;
  firstTextAt?: string;
}

/** The options of `ctx.commit`, as they are stored. */
export interface FactTerms {
  from: string[];
  branch?: string;
  /** Its value is dropped when the mission ends. */
  tier?: 'scratch';
  compensate?: Undo;
  deliverTo?: string;
  expectedHead?: number;
  checkpoint?: true;
  /** It changes a fact, and so drops what was learned from the old value. */
  revises?: true;
}

/** The part of `MissionState` that outlives a checkpoint. It is stored there, since a worker reads nothing older. */
export interface Carried {
  children?: Record<string, OpenChild>;
  grants?: Record<string, Grant>;
  reuse?: Reuse;
  localStreak?: number;
  quiet?: true;
}

/** Where a durable agent continues from. Without `state`, that is its `init`. */
export interface Resumption {
  state?: unknown;
  /** The agent version that wrote the state. */
  version?: string;
  /** The position up to which the agent has been given its messages. */
  readTo?: number;
}

/** The stored fields of each kind of entry. `kinds.ts` has each kind's traits. */
interface Bodies {
  started: {
    agent: string;
    version: string;
    manifest: string;
    threadId: string;
    /** The business key. */
    key?: string;
    requester: Caller;
    keyRoles: string[];
    /** Where the request came from, if it came as a message. */
    channel?: string;
    thread?: ThreadContext;
    /** The missions whose text it begins with: those in `thread`, and a fork's original. */
    quotes?: string[];
    parent?: Parent;
    fork?: Fork;
    /** The span that the submission's `traceparent` named. */
    caller?: SpanRef;
    labels: Record<string, string>;
    budget: Budget;
    constraints: Constraints;
    input: unknown;
  };
  /** With `quiet` the mission only begins or ends a sleep, which is not announced. */
  status: { status: OpenStatus; quiet?: true };
  budget: { budget: Budget; by: string };
  /** A model call of this mission found a spending cap nearly spent. */
  warning: { warning: CapWarning };

  // Outcomes: each step has exactly one.
  tool: StepRef &
    Outcome &
    Metered & {
      input: unknown;
      editedInput?: unknown;
      /** What was approved and run, where the tool's defaults or transforms made that differ. */
      approvedInput?: unknown;
      approvedBy?: string[];
      startedAt?: string;
      queued?: TimeQueued;
      statedBy?: string;
      async?: true;
      /** It has an error, but may have had its effect. */
      doubtful?: true;
    };
  turn: StepRef & Metered & ModelCall & { input: TurnInput; result?: TurnResult; error?: Failure };
  fetch: StepRef &
    Metered &
    ModelCall & { input: FetchInput; result?: FetchResult; text?: string; calls?: ToolCall[]; error?: Failure };
  fact: StepRef & Outcome & FactTerms & { dropped?: true };
  observation: StepRef & Outcome;
  /** `labels` are those that the mission lacked, and `result` all that it then had. */
  label: StepRef & Outcome & { labels?: Record<string, string> };
  view: StepRef & { result: ViewChange; error?: never };
  /** `writes` says that the child's agent has tools with effects. */
  spawned: StepRef & { agent: string; detached?: true; writes?: true; result?: { missionId: string }; error?: Failure };
  /** `of` is the step that started the child, or made the async call. */
  joined: StepRef & Outcome & { of: string; editedInput?: unknown };
  grant: StepRef & Outcome & { tool?: { spec: ToolSpec; calls: number }; approvedBy?: string[] };
  value: StepRef & Outcome;
  /** `event` is the position of an event that came early, and that this step has taken. */
  awaited: StepRef & Outcome & { event?: number };

  /** Written before a call. With `exclusiveMs` it is a lease: no other worker calls, and then the outcome is unknown. */
  claim: StepRef & Metered & { attempt: number; holder: string; exclusiveMs?: number; granted?: true };
  /**
   * A failed attempt. The next comes at `retryAt`, or else the step `blocks` the mission. With `outage`, its policy waits
   * out an outage, and the two attempts count as one call.
   */
  failure: StepRef &
    Metered & {
      attempt: number;
      error: Failure;
      startedAt: string;
      queued?: TimeQueued;
      model?: string;
      cap?: CapBlock;
      didNothing?: true;
    } & (
      | { retryAt: string; fallback?: string; outage?: true; blocks?: never }
      | { blocks: BlockCause; retryAt?: never; fallback?: never; outage?: never }
    );

  /** `from` has the owners as the agent named them, before they were resolved. */
  'wait.opened': { waitId: string; from?: string[]; terms: WaitTerms; summary?: WaitSummary } & Partial<StepRef>;
  'wait.decided': { waitId: string; names?: Names } & Decision;
  /** An edit for a worker to check against the tool's own schema. It then becomes a `wait.decided` or a `wait.refused`. */
  'wait.edited': { waitId: string; names?: Names } & Decision;
  'wait.refused': { waitId: string; by: string; errors: FieldError[] };
  'wait.reminded': { waitId: string; nextAt?: string };
  'wait.escalated': { waitId: string; added: string[]; owners: string[]; names?: Names };
  /** `byOwner` says that `by` was one of its owners until then. With `left`, Godwit did it because those people left. */
  'wait.reassigned': {
    waitId: string;
    owners: string[];
    needs?: Need[];
    reason: string;
    names?: Names;
    byOwner?: true;
    left?: string[];
  } & Actor;
  /** `counted` says for whom, and for which need, each approval counted in the end. An evaluation plays back `error`. */
  'wait.settled': { waitId: string; status: SettledStatus; counted?: Counted[]; error?: Failure };

  /** An event that nothing awaited yet, or with `labels`, those that a person added. */
  event: { name: string; value: unknown; principals: string[]; labels?: Record<string, string> } & Actor;
  /** `reply` is what the sender was told at the time. An evaluation plays back `sentAt`. */
  message: { text: string; files?: FileRef[]; channel?: string; reply?: string; sentAt?: string } & Actor;

  /** Committed together with the child's own entry. */
  child: { of: string } & OpenChild;
  callback: { of: string } & Outcome;
  cancel: CancelRequest & Actor;
  pause: ControlRequest & Actor;
  resume: ControlRequest & Actor;
  /** `interrupts` says that the action in progress depends on the old value. */
  correction: CorrectRequest & Actor & { dropped: string[]; interrupts?: true };
  /** `restarts` is the checkpoint whose step is to be undone and begun again. */
  migration: ControlRequest & Actor & { from: string; version: string; manifest: string; restarts?: number };
  /** From here on, a fork reuses nothing of its original. */
  diverged: { reusedUpTo: number };

  checkpoint: { number: number } & Resumption & Carried;
  /** A checkpoint after which compensations run in place of the agent. `status` is the mission's status afterwards. */
  undoing: { number: number } & (Stop | { status: 'running' }) & UndoPlan & Resumption & Carried;
  ended: { status: EndStatus; compensation?: CompensationReport } & Outcome;
}

/** In a fork: the original's entry that this one repeats. */
export interface Reused {
  origin?: { seq: number; at: string };
}

/** In an evaluation: the index of the case's step that answered this one. Null if none did, and it was not made. */
export interface Played {
  played?: number | null;
}

/** On a call or a failed attempt: the Temporal activity that made it. The workflow's id is the mission's. */
export interface Executed {
  activity?: { runId: string; activityId: string };
}

export type EntryKind = keyof Bodies;
export type DraftOf<Kind extends EntryKind> = {
  [K in Kind]: { kind: K } & Bodies[K] & Reused & Played & Executed;
}[Kind];
export type EntryOf<Kind extends EntryKind> = DraftOf<Kind> & { seq: number; at: string };

/** An entry before the ledger has given it a position and a time. */
export type Draft = DraftOf<EntryKind>;
export type Entry = EntryOf<EntryKind>;

/** Where a replay may begin. */
export type Start = EntryOf<'started' | 'checkpoint' | 'undoing'>;

/** The number of the checkpoint that a step followed. */
export function checkpointOf(step: string): number {
  return Number.parseInt(step, 10);
}

/** The idempotency key of a step. */
export function idempotencyKeyOf(missionId: string, step: string): string {
  return `${missionId}:${step}`;
}
