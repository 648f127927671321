import type { KeyedEvent, SentEvent } from '../domain/mission/business-key.ts';
import { type Http, type Once, once } from './http.ts';

export function keyedEventsClient(http: Http) {
  return {
    /** Sends an event to the open mission with a business key. It is kept for a while if there is none yet. */
    send: (event: KeyedEvent, options?: Once) =>
      http.json<SentEvent>('POST', '/v1/events', { body: event, headers: once(options) }),
  };
}
