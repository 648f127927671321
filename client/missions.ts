import type { Page } from '../domain/base/page.ts';
import type { Entry } from '../domain/ledger/entry.ts';
import type {
  CancelRequest,
  ControlRequest,
  CorrectRequest,
  ForkRequest,
  MigrateRequest,
} from '../domain/mission/control.ts';
import type { ListedFact } from '../domain/mission/fact.ts';
import type { MissionFilter, MissionPage } from '../domain/mission/filter.ts';
import type { LabelRequest } from '../domain/mission/label.ts';
import type {
  CallInFlight,
  ControlledMission,
  Mission,
  Submission,
  SubmittedMission,
} from '../domain/mission/mission.ts';
import type { Observation, ObservationFilter } from '../domain/mission/observation.ts';
import type { EraseRequest, Tombstone } from '../domain/mission/retention.ts';
import type { Feedback, FeedbackRequest } from '../domain/telemetry/score.ts';
import { type EventOptions, followEvents } from './events.ts';
import { type Http, type Once, once, type PageOptions, paginate, path } from './http.ts';

/** Proxies commonly give up on a silent request after a minute, and `fetch` after five. */
const HOLD_SECONDS = 50;

export function missionsClient(http: Http) {
  const control =
    <Request>(name: string) =>
    (id: string, request?: Request, options?: Once) =>
      http.json<ControlledMission>('POST', path`/v1/missions/${id}/${name}`, {
        body: request ?? {},
        headers: once(options),
      });

  return {
    /** If the agent has an open mission with the submission's `key`, that is returned, with `existing: true`. */
    submit: (submission: Submission, options?: Once) =>
      http.json<SubmittedMission>('POST', '/v1/missions', { body: submission, headers: once(options) }),

    /** `wait` holds the reply for up to that many seconds, while the mission is queued or running. */
    async get(id: string, { wait = 0, signal }: { wait?: number; signal?: AbortSignal } = {}): Promise<Mission> {
      for (let left = wait; ; left -= HOLD_SECONDS) {
        const query = { wait: Math.min(left, HOLD_SECONDS) };
        const mission = await http.json<Mission>('GET', path`/v1/missions/${id}`, { query, signal });
        if (left <= HOLD_SECONDS || !['queued', 'running'].includes(mission.status)) return mission;
      }
    },

    list: (filter: MissionFilter & PageOptions = {}) =>
      http.json<MissionPage>('GET', '/v1/missions', { query: { ...filter } }),

    ledger: (id: string, page: PageOptions = {}) => http.list<Entry>(path`/v1/missions/${id}/ledger`, page),

    checkpoints: (id: string, page: PageOptions = {}) => http.list<Entry>(path`/v1/missions/${id}/checkpoints`, page),

    /** Its tool calls in flight. A call appears after a few seconds. */
    calls: (id: string) => http.list<CallInFlight>(path`/v1/missions/${id}/calls`),

    /** All of them, from as many pages as their size takes. */
    async facts(id: string): Promise<Page<ListedFact>> {
      const items: ListedFact[] = [];
      const pages = (cursor?: string) => http.list<ListedFact>(path`/v1/missions/${id}/facts`, { cursor });
      for await (const fact of paginate(pages)) items.push(fact);
      return { items, nextCursor: null };
    },

    pause: control<ControlRequest>('pause'),
    resume: control<ControlRequest>('resume'),
    cancel: control<CancelRequest>('cancel'),
    correct: control<CorrectRequest>('correct'),
    migrate: control<MigrateRequest>('migrate'),
    /** Adds labels. One that the mission has cannot be changed. */
    label: control<LabelRequest>('label'),
    /** Returns the new mission. */
    fork: control<ForkRequest>('fork'),

    /** Permanently erases a mission and its children. */
    erase: (id: string, request: EraseRequest = {}) =>
      http.json<Tombstone>('DELETE', path`/v1/missions/${id}`, { body: request }),

    tombstone: (id: string) => http.json<Tombstone>('GET', path`/v1/missions/${id}/tombstone`),

    /** Replaces the caller's earlier feedback of the same name. */
    rate: (id: string, feedback: FeedbackRequest) =>
      http.json<Feedback>('POST', path`/v1/missions/${id}/feedback`, { body: feedback }),

    feedback: (id: string, page: PageOptions = {}) => http.list<Feedback>(path`/v1/missions/${id}/feedback`, page),

    /** What agents gave to `ctx.analytics.emit`, newest first. */
    observations: (filter: ObservationFilter & PageOptions = {}) => http.list<Observation>('/v1/analytics', filter),

    /** Sends an outside event. It is kept if nothing awaits it yet. */
    send: (id: string, name: string, value: unknown = null, options?: Once) =>
      http.json<{ missionId: string; name: string }>('POST', path`/v1/missions/${id}/events/${name}`, {
        body: value,
        headers: once(options),
      }),

    /** Every entry, once and in order, up to `ended`. It reconnects by itself. */
    events: (id: string, options?: EventOptions) => followEvents(http, id, options),
  };
}
