import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { Slug } from '../../domain/base/text.ts';
import { type Caller, requireRole } from '../../domain/identity/identity.ts';
import { Trial, TrialRequest, TriggerDelivery, TriggerSummary } from '../../domain/triggers/delivery.ts';
import { lastTriggerDelivery, listTriggerDeliveries } from '../../services/store/queries/trigger-deliveries.ts';
import { findFaults } from '../../services/triggers/faults.ts';
import { acceptRawBodies, lowerCased, rawRequest } from '../http/raw-request.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Triggers');
const NameParams = z.object({ name: Slug });
const noTrigger = (name: string) => new Problem('not_found', `There is no trigger ${name}.`);

/** Needs no key: the trigger's own scheme verifies the request, on the bytes that arrived. */
export function webhookRoutes(app: Api, { triggers, limiter, committed }: Services): void {
  acceptRawBodies(app);

  app.post(
    '/triggers/:name',
    operation('deliverToTrigger', "Receive a webhook, and start missions or send events by the trigger's rules", {
      description: 'The body is any JSON, or a form. It is signed as the `verify` setting of the trigger says.',
      security: [],
      params: NameParams,
      body: z.unknown(),
      response: { 202: TriggerDelivery },
    }),
    async (request, reply) => {
      const receiver = triggers.get(request.params.name);
      if (!receiver) throw noTrigger(request.params.name);
      const delivery = await limiter.countingFailure(request, () => receiver.receive(rawRequest(request)));
      committed();
      return reply.code(202).send(delivery);
    },
  );
}

export function triggerRoutes(app: Api, { db, triggers, publicUrl }: Services): void {
  function receiversFor(caller: Caller) {
    requireRole(caller, 'operator', 'admin');
    return [...triggers.values()].filter(({ trigger }) => trigger.as.tenant === caller.tenant);
  }
  function receiverFor(caller: Caller, name: string) {
    const receiver = receiversFor(caller).find(({ trigger }) => trigger.name === name);
    if (!receiver) throw noTrigger(name);
    return receiver;
  }

  app.get(
    '/triggers',
    operation('listTriggers', "List the tenant's triggers", { response: { 200: pageOf(TriggerSummary) } }),
    async ({ caller }) => {
      const items: TriggerSummary[] = [];
      for (const { trigger } of receiversFor(caller)) {
        const { name, verify, as, each, rules } = trigger;
        items.push({
          ...{ name, as, each, rules, scheme: verify.scheme },
          url: `${publicUrl().replace(/\/+$/, '')}/v1/triggers/${name}`,
          warnings: await findFaults(db, trigger),
          lastDelivery: await lastTriggerDelivery(db, caller.tenant, name),
        });
      }
      return { items, nextCursor: null };
    },
  );

  app.get(
    '/triggers/:name/deliveries',
    operation('listTriggerDeliveries', "List a trigger's recent deliveries, newest first", {
      params: NameParams,
      querystring: PageQuery,
      response: { 200: pageOf(TriggerDelivery) },
    }),
    ({ caller, params, query }) =>
      listTriggerDeliveries(db, caller.tenant, receiverFor(caller, params.name).trigger.name, query),
  );

  app.post(
    '/triggers/:name/try',
    operation('tryTrigger', 'See what a body would do, with no effect', {
      params: NameParams,
      body: TrialRequest,
      response: { 200: Trial },
    }),
    ({ caller, params, body: { body, text = JSON.stringify(body), headers = {} } }) =>
      receiverFor(caller, params.name).try({ headers: lowerCased(headers), body: Buffer.from(text) }),
  );
}
