import type { Generated } from 'kysely';
import type { EntryKind } from '../../../domain/ledger/entry.ts';
import type { Execution } from '../../../domain/mission/manifest.ts';
import type { MissionStatus } from '../../../domain/mission/mission.ts';
import type { WaitStatus } from '../../../domain/waits/wait.ts';

export interface Tables {
  manifests: { hash: string; body: string; retention: string };
  agents: { name: string; version: string; manifest: string; current: boolean };
  missions: {
    id: string;
    position: Generated<string>;
    tenant: string;
    agent: string;
    version: string;
    manifest: string;
    execution: Execution;
    thread_id: string;
    key: string | null;
    requester: string;
    readers: string[];
    labels: string[];
    parent_id: string | null;
    parent_step: string | null;
    unlisted: Generated<boolean>;
    ancestors: Generated<string[]>;
    leaders: Generated<string[]>;
    quotes: Generated<string[]>;
    amended: string | null;
    callback_secret: Generated<string>;
    status: MissionStatus;
    head: Generated<number>;
    checkpoint_seq: Generated<number>;
    budget: string;
    created_at: Generated<Date>;
    updated_at: Generated<Date>;
    swept_at: Generated<Date>;
    ended_at: Date | null;
    expiry_due_at: Date | null;
  };
  key_holders: { tenant: string; key: string; agent: string; mission_id: string };
  kept_events: { id: Generated<string>; value: string };
  entries: {
    mission_id: string;
    seq: number;
    kind: EntryKind;
    at: Date;
    key: string | null;
    wait_id: string | null;
    body: string;
    remains: string | null;
    marked: boolean;
  };
  observations: { position: Generated<string>; mission_id: string; seq: number; name: string };
  waits: {
    id: string;
    position: Generated<string>;
    mission_id: string;
    tenant: string;
    status: WaitStatus;
    cause: string | null;
    awaits: string | null;
    sleep: Generated<boolean>;
    cap: string | null;
    fingerprint: string | null;
    owners: string[];
    passed_on_by: Generated<string[]>;
    due_ms: Generated<string>;
  };
  outbox: {
    id: Generated<string>;
    mission_id: string;
    tenant: string;
    seq: number;
    topic: string;
    signal: Generated<boolean>;
    attempts: Generated<number>;
    due_at: Generated<Date>;
  };
  chunks: { mission_id: string; step: string; attempt: number; place: number; text: string };
  restarts: { mission_id: string; activity: string; head: number; count: number };
  requests: { tenant: string; subject: string; key: string; fingerprint: string; reply: string | null };
  tombstones: {
    id: string;
    tenant: string;
    agent: string;
    ancestors: Generated<string[]>;
    erased_at: Generated<Date>;
    /** Who and why, as JSON. */
    erasure: string;
    workflow_gone_at: Date | null;
    workflow_due_at: Generated<Date | null>;
  };
  holds: {
    id: string;
    position: Generated<string>;
    tenant: string;
    mission_id: string | null;
    agent: string | null;
    placed: string;
    released: string | null;
  };
  sessions: { hash: string; credential: string; acting_for: string | null; expires_at: Date };
  keys: {
    id: string;
    tenant: string;
    subject: string;
    roles: string[];
    hash: string;
    created_at: Generated<Date>;
  };
}
