import type { Cap, CapFilter, RaiseRequest } from '../domain/limits/cap.ts';
import { type Http, type Once, once, path } from './http.ts';

export function capsClient(http: Http) {
  return {
    list: (filter: CapFilter = {}) => http.list<Cap>('/v1/caps', filter),

    raise: (name: string, body: RaiseRequest, options?: Once) =>
      http.json<Cap>('POST', path`/v1/caps/${name}/raise`, { body, headers: once(options) }),
  };
}
