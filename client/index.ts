import type { Caller } from '../domain/identity/identity.ts';
import type { Role } from '../domain/identity/role.ts';
import type { AgentSummary } from '../domain/mission/manifest.ts';
import { auditClient } from './audit.ts';
import { batchesClient } from './batches.ts';
import { capsClient } from './caps.ts';
import { casesClient } from './cases.ts';
import { channelsClient } from './channels.ts';
import { delegationsClient } from './delegations.ts';
import { deliveriesClient } from './deliveries.ts';
import { directoryClient } from './directory.ts';
import { documentsClient } from './documents.ts';
import { evaluationsClient } from './evaluations.ts';
import { filesClient } from './files.ts';
import { holdsClient } from './holds.ts';
import { type ClientOptions, Http, type PageOptions } from './http.ts';
import { keyedEventsClient } from './keyed-events.ts';
import { keysClient } from './keys.ts';
import { messagesClient } from './messages.ts';
import { missionsClient } from './missions.ts';
import { overviewClient } from './overview.ts';
import { schedulesClient } from './schedules.ts';
import { sessionClient } from './session.ts';
import { threadsClient } from './threads.ts';
import { triggersClient } from './triggers.ts';
import { waitsClient } from './waits.ts';

export type { AuditRecord } from '../domain/audit/record.ts';
export type { Page } from '../domain/base/page.ts';
export type { ChannelSummary, ChatReceipt } from '../domain/chat/event.ts';
export type { Case, CaseRequest, Expectation, SavedCase } from '../domain/evaluation/case.ts';
export type { CaseResult, Evaluation, Report } from '../domain/evaluation/report.ts';
export type { FileRef } from '../domain/files/file.ts';
export type { SamplePerson, Session, SignInError } from '../domain/identity/session.ts';
export type { Entry } from '../domain/ledger/entry.ts';
export type { Cap } from '../domain/limits/cap.ts';
export type { Batch, BatchRequest, BatchSummary } from '../domain/mission/batch.ts';
export type { KeyedEvent, SentEvent } from '../domain/mission/business-key.ts';
export type { MissionFilter } from '../domain/mission/filter.ts';
export type { Mission, MissionStatus, Submission } from '../domain/mission/mission.ts';
export type { Hold, Tombstone } from '../domain/mission/retention.ts';
export type { Delivery } from '../domain/notifications/delivery.ts';
export type { Notification } from '../domain/notifications/notification.ts';
export type { Schedule, Tick } from '../domain/schedules/schedule.ts';
export type { Thread } from '../domain/threads/summary.ts';
export type { Message, MessageReply, MessageRequest } from '../domain/threads/thread.ts';
export type { Trial, TriggerDelivery, TriggerSummary } from '../domain/triggers/delivery.ts';
export type { Delegation, DelegationRequest } from '../domain/waits/delegation.ts';
export type { DecisionRequest, Wait } from '../domain/waits/wait.ts';
export { ApiError, type ClientOptions, ConnectionError, paginate } from './http.ts';

export function createClient(options: ClientOptions) {
  const http = new Http(options);
  return {
    me: () => http.json<Caller>('GET', '/v1/me'),
    roles: { list: (filter: { q?: string } & PageOptions = {}) => http.list<Role>('/v1/roles', filter) },
    agents: { list: () => http.list<AgentSummary>('/v1/agents') },
    missions: missionsClient(http),
    batches: batchesClient(http),
    cases: casesClient(http),
    evaluations: evaluationsClient(http),
    holds: holdsClient(http),
    waits: waitsClient(http),
    delegations: delegationsClient(http),
    events: keyedEventsClient(http),
    triggers: triggersClient(http),
    threads: threadsClient(http),
    messages: messagesClient(http),
    channels: channelsClient(http),
    caps: capsClient(http),
    deliveries: deliveriesClient(http),
    schedules: schedulesClient(http),
    files: filesClient(http),
    documents: documentsClient(http),
    directory: directoryClient(http),
    keys: keysClient(http),
    audit: auditClient(http),
    session: sessionClient(http),
    ...overviewClient(http),
  };
}

export type Client = ReturnType<typeof createClient>;
