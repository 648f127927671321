import { z } from 'zod';
import { filesIn } from '../../domain/files/references.ts';
import { Callback } from '../../domain/mission/control.ts';
import { completeCall } from '../../services/missions/callbacks.ts';
import { authenticate } from '../auth/auth.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Missions');

/** Needs no key: the signed token authorizes this one request. A key shows only whose upload a result may name. */
export function callbackRoutes(app: Api, services: Services): void {
  const { db, committed } = services;
  app.post(
    '/callbacks/:token',
    operation('completeCall', 'Complete an async call, once', {
      security: [],
      params: z.object({ token: z.string() }),
      body: Callback,
      response: { 202: z.object({}) },
    }),
    async (request, reply) => {
      const { params, body, headers } = request;
      const sendsFiles = headers.authorization !== undefined && filesIn(body.result).length > 0;
      await completeCall(db, params.token, body, sendsFiles ? await authenticate(services, request) : undefined);
      committed();
      reply.code(202);
      return {};
    },
  );
}
