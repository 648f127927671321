import { metricsReader } from '../../services/telemetry/metrics.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

export function metricsRoutes(app: Api, { db }: Services): void {
  const read = metricsReader(db);
  const schema = {
    tags: ['Health'],
    security: [],
    operationId: 'getMetrics',
    summary: 'Metrics of the whole deployment, for Prometheus',
  };
  app.get('/metrics', { schema }, async (_request, reply) => {
    const text = await read();
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send(text);
  });
}
