import type { AuditQuery, AuditRecord } from '../domain/audit/record.ts';
import type { Http, PageOptions } from './http.ts';

export function auditClient(http: Http) {
  return {
    /** Its body streams JSON Lines or CSV. Reading it fails if the export is cut short. */
    export: (query: AuditQuery = {}, signal?: AbortSignal): Promise<Response> =>
      http.send('GET', '/v1/audit', { query, signal }),
    /** Changes to keys, roles, documents' readers, delegations, holds, schedules and caps, newest first. */
    changes: (options: PageOptions = {}) => http.list<AuditRecord>('/v1/audit/changes', options),
  };
}
