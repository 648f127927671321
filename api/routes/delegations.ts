import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Delegation, DelegationFilter, DelegationRequest } from '../../domain/waits/delegation.ts';
import { createDelegation, deleteDelegation, listDelegations } from '../../services/waits/delegations.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Waits');

export function delegationRoutes(app: Api, services: Services): void {
  const { db, calendars } = services;

  app.post(
    '/delegations',
    operation('createDelegation', "Let someone else decide a person's waits for a period", {
      headers: IdempotencyHeaders,
      body: DelegationRequest,
      response: { 201: Delegation },
    }),
    async (request, reply) => {
      const { caller, body } = request;
      const created = await commit(services, request, (tx) => createDelegation(tx, caller, body, calendars.default));
      return reply.code(201).send(created);
    },
  );

  app.get(
    '/delegations',
    operation('listDelegations', 'List the delegations in force and to come, newest first', {
      querystring: DelegationFilter.extend(PageQuery.shape),
      response: { 200: pageOf(Delegation) },
    }),
    ({ caller, query }) => listDelegations(db, caller, query),
  );

  app.delete(
    '/delegations/:id',
    operation('deleteDelegation', 'End a delegation', { params: IdParams }),
    async ({ caller, params }, reply) => {
      await deleteDelegation(db, caller, params.id);
      return reply.code(204).send();
    },
  );
}
