import type { Caller } from '../domain/identity.ts';
import type { AgentSummary } from '../domain/manifest.ts';
import type { Page } from '../domain/page.ts';
import { deliveriesClient } from './deliveries.ts';
import { directoryClient } from './directory.ts';
import { documentsClient } from './documents.ts';
import { holdsClient } from './holds.ts';
import { type ClientOptions, Http } from './http.ts';
import { keysClient } from './keys.ts';
import { messagesClient } from './messages.ts';
import { missionsClient } from './missions.ts';
import { overviewClient } from './overview.ts';
import { sessionClient } from './session.ts';
import { waitsClient } from './waits.ts';

export type { Entry } from '../domain/entry.ts';
export type { Mission, MissionStatus, Submission } from '../domain/mission.ts';
export type { Notification } from '../domain/notification.ts';
export type { Delivery } from '../domain/notification-delivery.ts';
export type { Page } from '../domain/page.ts';
export type { Hold, Tombstone } from '../domain/retention.ts';
export type { SamplePerson, Session, SignInError } from '../domain/session.ts';
export type { Message, MessageReply, MessageRequest } from '../domain/thread.ts';
export type { DecisionRequest, Wait } from '../domain/wait.ts';
export { ApiError, type ClientOptions, ConnectionError, paginate } from './http.ts';

export function createClient(options: ClientOptions) {
  const http = new Http(options);
  return {
    me: () => http.json<Caller>('GET', '/v1/me'),
    agents: { list: () => http.json<Page<AgentSummary>>('GET', '/v1/agents') },
    missions: missionsClient(http),
    holds: holdsClient(http),
    waits: waitsClient(http),
    messages: messagesClient(http),
    deliveries: deliveriesClient(http),
    documents: documentsClient(http),
    directory: directoryClient(http),
    keys: keysClient(http),
    session: sessionClient(http),
    ...overviewClient(http),
  };
}

export type Client = ReturnType<typeof createClient>;
