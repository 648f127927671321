import { z } from 'zod';
import { pageOf } from '../../domain/base/page.ts';
import { Slug } from '../../domain/base/text.ts';
import { Cap, CapFilter, RaiseRequest } from '../../domain/limits/cap.ts';
import { listCaps, raiseCap } from '../../services/limits/caps.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Caps');

export function capRoutes(app: Api, services: Services): void {
  const { db, caps } = services;

  app.get(
    '/caps',
    operation('listCaps', 'List the spending caps, with their use in this period', {
      querystring: CapFilter,
      response: { 200: pageOf(Cap) },
    }),
    async ({ caller, query }) => ({ items: await listCaps(db, caller, caps, query), nextCursor: null }),
  );

  app.post(
    '/caps/:name/raise',
    operation('raiseCap', "Raise one account's limit until the period ends", {
      description: 'Workers then release the missions that it blocks. The reply has only that account.',
      params: z.object({ name: Slug }),
      headers: IdempotencyHeaders,
      body: RaiseRequest,
      response: { 200: Cap },
    }),
    (request) => {
      const { caller, params, body } = request;
      return commit(services, request, (tx) => raiseCap(tx, caller, caps, params.name, body));
    },
  );
}
