import type { Delegation, DelegationFilter, DelegationRequest } from '../domain/waits/delegation.ts';
import { type Http, type Once, once, type PageOptions, path } from './http.ts';

export function delegationsClient(http: Http) {
  return {
    create: (request: DelegationRequest, options?: Once) =>
      http.json<Delegation>('POST', '/v1/delegations', { body: request, headers: once(options) }),

    list: (filter: DelegationFilter & PageOptions = {}) => http.list<Delegation>('/v1/delegations', filter),

    delete: (id: string) => http.json<void>('DELETE', path`/v1/delegations/${id}`),
  };
}
