import type { Case, CaseFilter, CaseRequest, SavedCase } from '../domain/evaluation/case.ts';
import { type Http, type PageOptions, path } from './http.ts';

/** `redact` masks what `policy.redact` matches. */
type Reading = { redact?: boolean };

export function casesClient(http: Http) {
  return {
    /** Any ended mission as a case, saved or not. */
    of: (missionId: string, query: Reading = {}) =>
      http.json<Case>('GET', path`/v1/missions/${missionId}/case`, { query }),
    save: (request: CaseRequest) => http.json<SavedCase>('POST', '/v1/cases', { body: request }),
    list: (filter: CaseFilter & PageOptions = {}) => http.list<SavedCase>('/v1/cases', filter),
    get: (id: string, query: Reading = {}) => http.json<Case>('GET', path`/v1/cases/${id}`, { query }),
    remove: (id: string) => http.json<void>('DELETE', path`/v1/cases/${id}`),
  };
}
