import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { readTraceparent } from '../../domain/telemetry/traceparent.ts';
import { Message, MessageReply, MessageRequest } from '../../domain/threads/thread.ts';
import { listMessages } from '../../services/store/queries/threads.ts';
import { readReceipt } from '../../services/threads/receipt.ts';
import { receiveMessage } from '../../services/threads/receive.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Threads');

export function messageRoutes(app: Api, services: Services): void {
  const { db, channels } = services;

  app.post(
    '/messages',
    operation('sendMessage', 'Send a message', {
      description: 'A follow-up reaches the mission that it is about, and gets a reply. A new subject starts one.',
      headers: IdempotencyHeaders,
      body: MessageRequest,
      response: { 202: MessageReply },
    }),
    async (request, reply) => {
      const { caller, body } = request;
      const span = readTraceparent(request.headers.traceparent);
      const receipt = await commit(services, request, (tx) => receiveMessage(tx, caller, body, { channels, span }));
      reply.code(202);
      return readReceipt(db, caller, receipt);
    },
  );

  app.get(
    '/threads/:id/messages',
    operation('listMessages', "List a thread's messages, oldest first", {
      params: IdParams,
      querystring: PageQuery,
      response: { 200: pageOf(Message) },
    }),
    ({ caller, params, query }) => listMessages(db, caller, params.id, query),
  );
}
