import type { Batch, BatchReceipt, BatchRequest, BatchStatus, BatchSummary } from '../domain/mission/batch.ts';
import { type Http, type Once, once, type PageOptions, path } from './http.ts';

export function batchesClient(http: Http) {
  return {
    /** Returns once the batch is accepted. With `dryRun`, it only counts. */
    start: (request: BatchRequest, options?: Once) =>
      http.json<BatchReceipt>('POST', '/v1/batches', { body: request, headers: once(options) }),

    /** `failures` is the most to list, by default all. */
    get: (id: string, query: { failures?: number } = {}) => http.json<Batch>('GET', path`/v1/batches/${id}`, { query }),

    list: (filter: { status?: BatchStatus } & PageOptions = {}) => http.list<BatchSummary>('/v1/batches', filter),

    /** What it has done stays done. */
    stop: (id: string) => http.json<Batch>('POST', path`/v1/batches/${id}/stop`),
  };
}
