import { core, NodeSDK } from '@opentelemetry/sdk-node';
import { Refused, type Sink } from './exporter.ts';
import { REFUSALS, resource, toReadable } from './otlp.ts';

const EXPORTERS = {
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
};

/** The exporters read the other `OTEL_*` variables themselves: headers, compression, certificates. */
export interface CollectorSettings {
  protocol: keyof typeof EXPORTERS;
  url: string | undefined;
  timeoutMs: number;
}

/** gRPC's `INVALID_ARGUMENT`, and the `RESOURCE_EXHAUSTED` of a message that is too large. */
const GRPC_REFUSALS = [3, 8];

/** Any OTLP receiver. The SDK is started too, so that spans which tools make themselves join their mission's trace. */
export async function openCollector({ protocol, url, timeoutMs }: CollectorSettings) {
  const { OTLPTraceExporter } = await EXPORTERS[protocol]();
  const create = () => new OTLPTraceExporter({ url, timeoutMillis: timeoutMs });
  const exporter = create();
  const sdk = new NodeSDK({
    ...{ resource, autoDetectResources: false, traceExporter: create() },
    ...{ metricReaders: [], logRecordProcessors: [] },
  });
  sdk.start();

  const sink: Sink = {
    name: 'collector',
    timeoutMs,
    async send(spans) {
      const { code, error } = await new Promise<core.ExportResult>((resolve) =>
        exporter.export(spans.map(toReadable), resolve),
      );
      if (code === core.ExportResultCode.SUCCESS) return;
      const status = Number((error as { code?: unknown } | undefined)?.code);
      const Failed = [...REFUSALS, ...GRPC_REFUSALS].includes(status) ? Refused : Error;
      throw new Failed('The collector did not take the spans', { cause: error });
    },
  };
  return { sink, stop: async () => void (await Promise.allSettled([exporter.shutdown(), sdk.shutdown()])) };
}
