import { randomUUID } from 'node:crypto';
import Fastify, { type FastifyBaseLogger, LogController } from 'fastify';
import { serializerCompiler } from 'fastify-type-provider-zod';
import { Problem } from '../domain/problem.ts';
import { authenticate } from './auth.ts';
import { closePromptly } from './hang-up.ts';
import { acceptJsonOnly } from './json-body.ts';
import { describeRoutes } from './openapi.ts';
import { sendProblem, validate } from './problems.ts';
import { agentRoutes } from './routes/agents.ts';
import { analyticsRoutes } from './routes/analytics.ts';
import { callbackRoutes } from './routes/callbacks.ts';
import { controlRoutes } from './routes/controls.ts';
import { deliveryRoutes } from './routes/deliveries.ts';
import { directoryRoutes } from './routes/directory.ts';
import { documentRoutes } from './routes/documents.ts';
import { eventRoutes } from './routes/events.ts';
import { feedbackRoutes } from './routes/feedback.ts';
import { healthRoutes } from './routes/health.ts';
import { keyRoutes } from './routes/keys.ts';
import { ledgerRoutes } from './routes/ledger.ts';
import { messageRoutes } from './routes/messages.ts';
import { metricsRoutes } from './routes/metrics.ts';
import { missionRoutes } from './routes/missions.ts';
import { retentionRoutes } from './routes/retention.ts';
import { waitRoutes } from './routes/waits.ts';
import type { Services } from './services.ts';
import type { Api } from './types.ts';

const V1 = [
  missionRoutes,
  controlRoutes,
  retentionRoutes,
  feedbackRoutes,
  analyticsRoutes,
  ledgerRoutes,
  eventRoutes,
  waitRoutes,
  messageRoutes,
  deliveryRoutes,
  agentRoutes,
  documentRoutes,
  directoryRoutes,
  keyRoutes,
];

const MAX_JSON_BYTES = 4 * 1024 * 1024;

export async function createApp(services: Services): Promise<Api> {
  const app: Api = Fastify({
    loggerInstance: services.log as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    genReqId: () => randomUUID(),
    bodyLimit: MAX_JSON_BYTES,
    routerOptions: { maxParamLength: 4000 },
    frameworkErrors: sendProblem,
  }).withTypeProvider();
  app.setValidatorCompiler(validate);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(({ method, url }) => {
    throw new Problem('not_found', `There is no route ${method} ${url}. See /docs.`);
  });
  acceptJsonOnly(app);
  closePromptly(app, services.closing);

  await describeRoutes(app);
  healthRoutes(app, services);
  metricsRoutes(app, services);
  callbackRoutes(app, services);
  app.get('/', { schema: { hide: true } }, (_request, reply) => reply.redirect('/docs'));
  for (const routes of V1) {
    await app.register(
      async (scope: Api) => {
        scope.addHook('onRequest', async (request) => {
          request.caller = await authenticate(services, request);
        });
        routes(scope, services);
      },
      { prefix: '/v1' },
    );
  }
  return app;
}
