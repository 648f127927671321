import { randomUUID } from 'node:crypto';
import Fastify, { type FastifyBaseLogger, LogController } from 'fastify';
import { serializerCompiler } from 'fastify-type-provider-zod';
import { Problem } from '../domain/base/problem.ts';
import { authenticate } from './auth/auth.ts';
import { limitIncoming } from './http/incoming.ts';
import { acceptJsonOnly } from './http/json-body.ts';
import { closePromptly } from './http/long-requests.ts';
import { allowOrigins } from './http/origins.ts';
import { refuseConnection, sendProblem } from './http/problems.ts';
import { sendSecurityHeaders } from './http/security-headers.ts';
import { validator } from './http/validation.ts';
import { describeRoutes } from './openapi.ts';
import { protocolRoutes } from './protocols/routes.ts';
import { agentRoutes } from './routes/agents.ts';
import { analyticsRoutes } from './routes/analytics.ts';
import { auditRoutes } from './routes/audit.ts';
import { batchRoutes } from './routes/batches.ts';
import { callbackRoutes } from './routes/callbacks.ts';
import { capRoutes } from './routes/caps.ts';
import { caseRoutes } from './routes/cases.ts';
import { channelRoutes, platformRoutes } from './routes/channels.ts';
import { controlRoutes } from './routes/controls.ts';
import { delegationRoutes } from './routes/delegations.ts';
import { deliveryRoutes } from './routes/deliveries.ts';
import { directoryRoutes } from './routes/directory.ts';
import { documentRoutes } from './routes/documents.ts';
import { evaluationRoutes } from './routes/evaluations.ts';
import { eventRoutes } from './routes/events.ts';
import { feedbackRoutes } from './routes/feedback.ts';
import { fileRoutes } from './routes/files.ts';
import { healthRoutes } from './routes/health.ts';
import { keyedEventRoutes } from './routes/keyed-events.ts';
import { keyRoutes } from './routes/keys.ts';
import { ledgerRoutes } from './routes/ledger.ts';
import { messageRoutes } from './routes/messages.ts';
import { metricsRoutes } from './routes/metrics.ts';
import { missionRoutes } from './routes/missions.ts';
import { oidcRoutes } from './routes/oidc.ts';
import { overviewRoutes } from './routes/overview.ts';
import { portalRoutes } from './routes/portal.ts';
import { retentionRoutes } from './routes/retention.ts';
import { scheduleRoutes } from './routes/schedules.ts';
import { sessionRoutes } from './routes/session.ts';
import { signingKeyRoutes } from './routes/signing-keys.ts';
import { threadRoutes } from './routes/threads.ts';
import { triggerRoutes, webhookRoutes } from './routes/triggers.ts';
import { waitRoutes } from './routes/waits.ts';
import type { Services } from './services.ts';
import type { Api } from './types.ts';

const V1 = [
  missionRoutes,
  controlRoutes,
  batchRoutes,
  caseRoutes,
  evaluationRoutes,
  retentionRoutes,
  feedbackRoutes,
  analyticsRoutes,
  ledgerRoutes,
  eventRoutes,
  waitRoutes,
  keyedEventRoutes,
  triggerRoutes,
  threadRoutes,
  messageRoutes,
  channelRoutes,
  delegationRoutes,
  deliveryRoutes,
  scheduleRoutes,
  capRoutes,
  agentRoutes,
  overviewRoutes,
  fileRoutes,
  documentRoutes,
  directoryRoutes,
  keyRoutes,
  auditRoutes,
];

/** Routes outside the authentication hook. Each does its own check. */
const V1_OPEN = [sessionRoutes, oidcRoutes, callbackRoutes, webhookRoutes, platformRoutes];

/** Time to receive a whole request: enough for the largest document on a slow line. Replies may take longer. */
const REQUEST_TIMEOUT_MS = 300_000;

export async function createApp(services: Services): Promise<Api> {
  const { limiter } = services;
  const { limits } = limiter;
  const app: Api = Fastify({
    loggerInstance: services.log as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    genReqId: () => randomUUID(),
    bodyLimit: limits.bodyBytes,
    http: { maxHeaderSize: limits.headerBytes },
    requestTimeout: REQUEST_TIMEOUT_MS,
    trustProxy: limits.trustedProxies.length > 0 && limits.trustedProxies,
    clientErrorHandler: (error, socket) => refuseConnection(error, socket, limits),
    routerOptions: { maxParamLength: 4000 },
    frameworkErrors: sendProblem,
  }).withTypeProvider();
  app.setValidatorCompiler(validator(limits));
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(({ method, url }) => {
    throw new Problem('not_found', `There is no route ${method} ${url}. See /docs.`);
  });
  sendSecurityHeaders(app, services);
  allowOrigins(app, services);
  limitIncoming(app, limits.bufferBytes);
  services.outgoing.limit(app);
  acceptJsonOnly(app);
  closePromptly(app, services.closing);

  await describeRoutes(app);
  healthRoutes(app, services);
  metricsRoutes(app, services);
  signingKeyRoutes(app, services);
  portalRoutes(app);
  protocolRoutes(app, services);
  for (const routes of [...V1, ...V1_OPEN]) {
    const open = V1_OPEN.includes(routes);
    await app.register(
      async (scope: Api) => {
        scope.addHook('onRequest', async (request) => {
          if (open) return limiter.countRequest(request);
          request.caller = await authenticate(services, request);
          limiter.countRequest(request, request.caller);
        });
        routes(scope, services);
      },
      { prefix: '/v1' },
    );
  }
  return app;
}
