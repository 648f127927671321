import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { Entry } from '../domain/entry.ts';
import type { TextEvent } from '../domain/turn.ts';
import { ApiError, type Http, path } from './http.ts';

export interface EventOptions {
  /** The `seq` of the last entry already seen. */
  after?: number;
  signal?: AbortSignal;
  /** Gets model text as it is produced. */
  onText?(event: TextEvent): void;
}

const RECONNECT_MS = 500;
/** About a minute without an answer. */
const MAX_FAILED_CONNECTS = 120;

export async function* followEvents(http: Http, id: string, options: EventOptions = {}): AsyncGenerator<Entry> {
  const { signal } = options;
  let after = options.after ?? 0;
  for (let failed = 0; ; failed++) {
    try {
      const headers = { 'last-event-id': String(after) };
      const { status, body } = await http.send('GET', path`/v1/missions/${id}/events`, { headers, signal });
      if (status === 204 || !body) return;
      failed = 0;
      for await (const event of body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())) {
        const entry: Entry | TextEvent = JSON.parse(event.data);
        if (!('seq' in entry)) {
          options.onText?.(entry);
          continue;
        }
        after = entry.seq;
        yield entry;
        if (entry.kind === 'ended') return;
      }
    } catch (error) {
      const refused = error instanceof ApiError && error.status < 500;
      if (refused || signal?.aborted || failed >= MAX_FAILED_CONNECTS) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}
