import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../agents/agent.ts';
import type { FileSettings } from '../domain/files/file.ts';
import type { EntryKind } from '../domain/ledger/entry.ts';
import type { CapSettings } from '../domain/limits/cap.ts';
import type { DeployedLimits } from '../domain/limits/limit.ts';
import type { ChildRef } from '../domain/mission/child.ts';
import type { Manifest } from '../domain/mission/manifest.ts';
import type { Model } from '../domain/models/model.ts';
import type { ModelSpec } from '../domain/models/turn.ts';
import type { Policy } from '../domain/tools/policy.ts';
import type { ToolCode, ToolSpec } from '../domain/tools/tool.ts';
import type { Calendar } from '../domain/waits/calendar.ts';
import type { FileReader } from '../services/files/file-reader.ts';
import type { CallQueues } from '../services/limits/call-queues.ts';
import type { Log } from '../services/log.ts';
import type { Database } from '../services/store/db/database.ts';
import { isOutage } from '../services/store/db/errors.ts';
import type { DatabaseHealth } from '../services/store/db/health.ts';
import type { AbortWatcher } from '../services/store/ledger/abort-watcher.ts';
import { type EntryFilter, readEntries } from '../services/store/ledger/read.ts';
import type { TextWriter } from '../services/store/ledger/text-writer.ts';
import type { Counters } from '../services/telemetry/counters.ts';
import type { Pulse } from '../services/temporal/pulse.ts';
import type { Evaluation } from './evaluation/evaluation.ts';
import type { Slots } from './temporal/tenant-slots.ts';

/** The code that this worker was started with. */
export interface Deployment {
  agent(manifest: Manifest): Agent | undefined;
  tool(manifest: Manifest, name: string): ToolCode | undefined;
  /** For a tool that the manifest lacks: a compensation, or one that is granted. */
  toolSpec(manifest: Manifest, name: string): ToolSpec | undefined;
  child(spec: ChildRef): { manifest: Manifest; hash: string } | undefined;
  model(name: string, spec: ModelSpec): Model | undefined;
  readonly limits: DeployedLimits;
}

export interface EngineSettings {
  cachedRuns: number;
  stallTimeoutMs: number;
  rolloutGraceMs: number;
  maxLocalSteps: number;
}

/** What every activity of one worker shares. */
export interface Engine {
  db: Database;
  log: Log;
  deployment: Deployment;
  policy: Policy;
  calendars: Record<string, Calendar>;
  files: FileSettings;
  fileReader: FileReader;
  redact(text: string): string;
  settings: EngineSettings;
  /** Where outside systems reach the API. */
  publicUrl: string | undefined;
  abortWatcher: AbortWatcher;
  health?: DatabaseHealth;
  counters?: Counters;
  pulse?: Pulse;
  /** Without it, text is not stored while it streams. */
  texts?: TextWriter;
  slots?: Slots;
  /** Without it, as in `godwit/testing`, no call waits for a limit. */
  callQueues?: CallQueues;
  caps?: CapSettings[];
  /** Only under `godwit eval`. */
  evaluation?: Evaluation;
  /** Whether a configured host has no connection to this worker. */
  isHostDown?(name: string): boolean;
  /** Whether Temporal has the search attributes. */
  indexed?(): boolean;
  /** Says that a commit may have filled the outbox. Only a hint: the relay also polls. */
  committed(): void;
  /** The worker is shutting down: finish the calls in flight, and start no other. */
  draining: AbortSignal;
  /** The worker has shut down. */
  stopped: AbortSignal;
  /** Calls in flight, by idempotency key, so that a retried activity awaits the call instead of repeating it. */
  calls: Map<string, Promise<unknown>>;
}

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;

/** Retries a query until a database outage or a passing error ends, so that no result is dropped and no attempt is used. */
export async function withDbRetry<Result>(engine: Engine, query: (db: Database) => Promise<Result>): Promise<Result> {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    try {
      return await query(engine.db);
    } catch (error) {
      if (!isOutage(error) || engine.stopped.aborted) throw error;
      if (pauseMs === FIRST_PAUSE_MS) engine.log.warn({ err: error }, 'waiting for the database');
      await sleep(pauseMs);
    }
  }
}

export function entriesOf<Kind extends EntryKind>(engine: Engine, missionId: string, filter: EntryFilter<Kind>) {
  return withDbRetry(engine, (db) => readEntries(db, missionId, filter));
}
