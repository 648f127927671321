import { PageQuery, pageOf } from '../../domain/page.ts';
import { DecisionRequest, Wait, WaitFilter } from '../../domain/wait.ts';
import { decideWait, getWait, listWaits } from '../../services/store/waits.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const tags = ['Waits'];

export function waitRoutes(app: Api, services: Services): void {
  const { db } = services;

  app.get(
    '/waits',
    {
      schema: {
        tags,
        summary: 'List waits, newest first',
        querystring: WaitFilter.extend(PageQuery.shape),
        response: { 200: pageOf(Wait) },
      },
    },
    ({ caller, query }) => listWaits(db, caller, query),
  );

  app.get(
    '/waits/:id',
    { schema: { tags, summary: 'Get a wait', params: IdParams, response: { 200: Wait } } },
    ({ caller, params }) => getWait(db, caller, params.id),
  );

  app.post(
    '/waits/:id/decision',
    {
      schema: {
        tags,
        summary: 'Decide a wait',
        params: IdParams,
        headers: IdempotencyHeaders,
        body: DecisionRequest,
        response: { 200: Wait },
      },
    },
    async (request) => {
      const { caller, params, body } = request;
      await commit(services, request, (tx) => decideWait(tx, caller, params.id, body));
      return getWait(db, caller, params.id);
    },
  );
}
