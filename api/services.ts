import type { FileSettings } from '../domain/files/file.ts';
import type { AuthSettings } from '../domain/identity/auth.ts';
import type { CapSettings } from '../domain/limits/cap.ts';
import type { EventSettings } from '../domain/mission/business-key.ts';
import type { Channels } from '../domain/threads/thread.ts';
import type { Redaction } from '../domain/tools/policy.ts';
import type { ProtocolSettings } from '../domain/view/settings.ts';
import type { Calendar } from '../domain/waits/calendar.ts';
import type { Inbox } from '../services/chat/inbox.ts';
import type { Documents } from '../services/docsvc/index.ts';
import type { Provider } from '../services/identity/oidc.ts';
import type { Directory } from '../services/intsvc/index.ts';
import type { Log } from '../services/log.ts';
import type { Database } from '../services/store/db/database.ts';
import type { DatabaseHealth } from '../services/store/db/health.ts';
import type { HeadWatcher } from '../services/store/ledger/head-watcher.ts';
import type { TextFeed } from '../services/store/ledger/text-feed.ts';
import type { TemporalSettings } from '../services/temporal/settings.ts';
import type { Workflows } from '../services/temporal/workflows.ts';
import type { PublicKey } from '../services/tools/signing.ts';
import type { Receivers } from '../services/triggers/index.ts';
import type { Limiter } from './auth/limiter.ts';
import type { Outgoing } from './http/outgoing.ts';

/** What the routes are given. */
export interface Services {
  db: Database;
  health: DatabaseHealth;
  log: Log;
  heads: HeadWatcher;
  texts: TextFeed;
  documents: Documents;
  directory: Directory;
  caps: CapSettings[];
  calendars: Record<string, Calendar>;
  channels: Channels;
  /** Only if a channel has a platform. */
  chat: Inbox | undefined;
  events: EventSettings;
  files: FileSettings;
  protocols: ProtocolSettings;
  /** `policy.redact`. */
  redactions: Redaction[];
  triggers: Receivers;
  temporal: TemporalSettings;
  workflows: Workflows;
  /** `GODWIT_PUBLIC_URL`, or else where the server listens. */
  publicUrl(): string;
  /** `GODWIT_PUBLIC_URL` alone. */
  configuredUrl: string | undefined;
  adminKey: string | undefined;
  /** The public keys of `GODWIT_SIGNING_KEY`. */
  signingKeys: PublicKey[] | undefined;
  auth: AuthSettings;
  provider: Provider | undefined;
  /** Only under `godwit dev`. The ticket signs in as the admin. */
  dev: { ticket: string; sampleOffice?: string } | undefined;
  limiter: Limiter;
  outgoing: Outgoing;
  /** Wakes the outbox relay after a commit. Only a hint: the relay also polls. */
  committed(): void;
  /** Fires when the server begins to close, to end requests that would hold it open. */
  closing: AbortSignal;
}
