import { Masking } from '../../domain/telemetry/masking.ts';
import { langfuseLink } from '../../domain/workflow.ts';
import type { CollectorSettings } from '../../services/telemetry/collector.ts';
import type { Tracing } from '../../services/telemetry/index.ts';
import type { LangfuseSettings } from '../../services/telemetry/langfuse.ts';
import { type TemporalSettings, temporalLink } from '../../services/temporal/settings.ts';
import { duration, type Environment, invalid } from './environment.ts';
import type { Config } from './schema.ts';

const LANGFUSE = ['LANGFUSE_BASE_URL', 'LANGFUSE_PUBLIC_KEY', 'LANGFUSE_SECRET_KEY'];
const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;
const DEFAULT_TIMEOUT_MS = 10_000;

export function tracingFrom(
  env: Environment,
  config: Config,
  temporal: TemporalSettings,
  withoutSecrets: (text: string) => string,
): Tracing {
  const environment = env.LANGFUSE_TRACING_ENVIRONMENT || undefined;
  if (environment && !/^(?!langfuse)[a-z\d_-]{1,40}$/.test(environment)) {
    const rule = 'must be at most 40 lower-case letters, digits, "_" or "-", and not begin with "langfuse"';
    throw invalid(`LANGFUSE_TRACING_ENVIRONMENT ${rule}.`);
  }
  return {
    langfuse: langfuseFrom(env),
    collector: collector(env),
    environment,
    masking: maskingFrom(config, withoutSecrets),
    temporalLink: (missionId, runId) => temporalLink(temporal, missionId) + (runId ? `/${runId}/history` : ''),
    langfuseLink: (missionId) => langfuseLink(temporal.workflow, missionId),
  };
}

export function maskingFrom({ tracing, policy }: Config, withoutSecrets: (text: string) => string): Masking {
  return new Masking({ ...tracing, mask: [...policy.redact, ...tracing.mask] }, withoutSecrets);
}

/** There is no default address, so that keys alone send nothing to Langfuse's cloud. */
export function langfuseFrom(env: Environment): LangfuseSettings | undefined {
  const [url, publicKey, secretKey] = LANGFUSE.map((name) => env[name]?.trim());
  if (!publicKey && !secretKey) return undefined;
  if (!url || !publicKey || !secretKey) {
    throw invalid(`Langfuse also needs ${LANGFUSE.filter((name) => !env[name]?.trim()).join(' and ')}.`);
  }
  const timeoutMs = positive(env, 'LANGFUSE_TIMEOUT', 1000);
  const expiryIntervalMs = duration(env, 'LANGFUSE_EXPIRY_INTERVAL', '2h');
  return {
    baseUrl: address('LANGFUSE_BASE_URL', url).replace(/\/+$/, ''),
    publicKey,
    secretKey,
    timeoutMs,
    expiryIntervalMs,
  };
}

function collector(env: Environment): CollectorSettings | undefined {
  const nameOf = (part: string) =>
    env[`OTEL_EXPORTER_OTLP_TRACES_${part}`] ? `OTEL_EXPORTER_OTLP_TRACES_${part}` : `OTEL_EXPORTER_OTLP_${part}`;
  const endpoint = env[nameOf('ENDPOINT')];
  const exporters = env.OTEL_TRACES_EXPORTER ? env.OTEL_TRACES_EXPORTER.split(/\s*,\s*/) : undefined;
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || exporters?.includes('none')) return undefined;
  if (exporters && !exporters.includes('otlp')) throw invalid('OTEL_TRACES_EXPORTER must be otlp or none.');
  if (!endpoint && !exporters) return undefined;

  const protocol = PROTOCOLS.find((known) => known === (env[nameOf('PROTOCOL')] || PROTOCOLS[0]));
  if (!protocol) throw invalid(`${nameOf('PROTOCOL')} must be one of ${PROTOCOLS.join(', ')}.`);
  const settings = { protocol, url: endpoint || undefined, timeoutMs: positive(env, nameOf('TIMEOUT'), 1) };
  if (!endpoint || protocol === 'grpc') return settings;
  const url = address(nameOf('ENDPOINT'), endpoint);
  return { ...settings, url: env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ? url : url.replace(/\/*$/, '/v1/traces') };
}

function address(name: string, url: string): string {
  if (/^https?:\/\/[^/@]+(\/|$)/.test(url) && URL.canParse(url)) return url;
  throw invalid(`${name} must be an http or https address, with no user name or password.`);
}

function positive(env: Environment, name: string, unitMs: number): number {
  const ms = env[name] ? Math.round(Number(env[name]) * unitMs) : DEFAULT_TIMEOUT_MS;
  if (ms > 0 && ms <= 600_000) return ms;
  throw invalid(`${name} must be a number of ${unitMs === 1 ? 'milliseconds' : 'seconds'}, for at most ten minutes.`);
}
