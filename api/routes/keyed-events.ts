import { KeyedEvent, SentEvent } from '../../domain/mission/business-key.ts';
import { sendKeyedEvent } from '../../services/missions/keyed-events.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Waits');

export function keyedEventRoutes(app: Api, services: Services): void {
  app.post(
    '/events',
    operation('sendKeyedEvent', 'Send an event to the open mission with a business key', {
      description: 'If no open mission has the key, the event is kept for the next that starts with it.',
      headers: IdempotencyHeaders,
      body: KeyedEvent,
      response: { 202: SentEvent },
    }),
    async (request, reply) => {
      const { caller, body } = request;
      const sent = await commit(services, request, (tx) => sendKeyedEvent(tx, caller, body, services.events));
      return reply.code(202).send({ name: body.name, key: body.key, ...sent });
    },
  );
}
