import { metricsReader } from '../../services/telemetry/metrics.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Health');

export function metricsRoutes(app: Api, { db, documents, caps }: Services): void {
  const read = metricsReader(db, documents, caps);
  const options = operation('getMetrics', 'Metrics of the whole deployment, for Prometheus', { security: [] });
  app.get('/metrics', options, async (_request, reply) => {
    const text = await read();
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send(text);
  });
}
