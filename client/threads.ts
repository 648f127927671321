import type { Thread } from '../domain/threads/summary.ts';
import { type Http, type PageOptions, path } from './http.ts';

export function threadsClient(http: Http) {
  return {
    /** The caller's own, latest activity first. */
    list: (page: PageOptions = {}) => http.list<Thread>('/v1/threads', page),

    get: (id: string) => http.json<Thread>('GET', path`/v1/threads/${id}`),
  };
}
