import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Batch, BatchReceipt, BatchRequest, BatchStatus, BatchSummary } from '../../domain/mission/batch.ts';
import { getBatch, listBatches, startBatch, stopBatch } from '../../services/batches/batches.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Batches');

export function batchRoutes(app: Api, services: Services): void {
  const { db } = services;

  app.post(
    '/batches',
    operation('startBatch', 'Retry, cancel, pause, resume or migrate the open missions that a filter matches', {
      headers: IdempotencyHeaders,
      body: BatchRequest,
      response: { 202: BatchReceipt },
    }),
    async (request, reply) => {
      const start = (tx: typeof db) => startBatch(tx, request.caller, request.body);
      // A dry run changes nothing, so it does not use up its idempotency key.
      const receipt = await (request.body.dryRun ? start(db) : commit(services, request, start));
      if (receipt.id) reply.header('location', `/v1/batches/${receipt.id}`);
      return reply.code(202).send(receipt);
    },
  );

  app.get(
    '/batches',
    operation('listBatches', 'List batches, newest first', {
      querystring: PageQuery.extend({ status: BatchStatus.optional() }),
      response: { 200: pageOf(BatchSummary) },
    }),
    ({ caller, query }) => listBatches(db, caller, query),
  );

  const failures = z.coerce.number().int().min(0).optional().describe('List at most this many. Default: all.');
  app.get(
    '/batches/:id',
    operation('getBatch', "Get a batch's progress and failures", {
      params: IdParams,
      querystring: z.object({ failures }),
      response: { 200: Batch },
    }),
    ({ caller, params, query }) => getBatch(db, caller, params.id, query.failures),
  );

  app.post(
    '/batches/:id/stop',
    operation('stopBatch', 'Leave the rest of its missions alone', { params: IdParams, response: { 200: Batch } }),
    async ({ caller, params }) => {
      await stopBatch(db, caller, params.id);
      return getBatch(db, caller, params.id);
    },
  );
}
