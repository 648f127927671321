import type { Trial, TrialRequest, TriggerDelivery, TriggerSummary } from '../domain/triggers/delivery.ts';
import { type Http, type PageOptions, path } from './http.ts';

export function triggersClient(http: Http) {
  return {
    list: () => http.list<TriggerSummary>('/v1/triggers'),

    /** Its recent deliveries, newest first, with what became of each item. */
    deliveries: (name: string, page: PageOptions = {}) =>
      http.list<TriggerDelivery>(path`/v1/triggers/${name}/deliveries`, page),

    /** What a delivery of this body would do now. Nothing is started, sent or recorded. */
    try: (name: string, sample: TrialRequest) =>
      http.json<Trial>('POST', path`/v1/triggers/${name}/try`, { body: sample }),
  };
}
