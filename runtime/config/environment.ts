import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../domain/failure.ts';
import { Problem } from '../../domain/problem.ts';
import { createLog, type Log } from '../../services/log.ts';
import type { TemporalSettings } from '../../services/temporal/settings.ts';
import type { Config } from './schema.ts';

/** An empty variable counts as unset. */
export type Environment = Record<string, string | undefined>;

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];
const MIN_ADMIN_KEY_LENGTH = 8;

export function databaseUrl(env: Environment): string {
  const url = required(env, 'DATABASE_URL');
  if (!/^(postgres(ql)?|socket):/.test(url))
    throw invalid('DATABASE_URL must read postgres://USER:PASSWORD@HOST/NAME.');
  return url;
}

export function dataDir(env: Environment): string {
  return resolve(env.GODWIT_DATA_DIR || '.godwit');
}

export function listenAddress(env: Environment): { host: string; port: number } {
  const port = Number(env.PORT || 4700);
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw invalid(`PORT must be a port number, not "${env.PORT}".`);
  return { host: env.HOST || '127.0.0.1', port };
}

/** Where people and outside systems reach the API. */
export function publicUrl({ GODWIT_PUBLIC_URL: url }: Environment): string | undefined {
  if (url && !(/^https?:\/\//.test(url) && URL.canParse(url)))
    throw invalid('GODWIT_PUBLIC_URL must be an http or https address.');
  return url?.replace(/\/+$/, '') || undefined;
}

export function adminKey({ GODWIT_ADMIN_KEY: key }: Environment): string | undefined {
  if (key && (key.length < MIN_ADMIN_KEY_LENGTH || !/^[!-~]+$/.test(key))) {
    throw invalid(`GODWIT_ADMIN_KEY must be at least ${MIN_ADMIN_KEY_LENGTH} ASCII characters, without spaces.`);
  }
  return key || undefined;
}

export function logFrom(env: Environment): Log {
  const level = env.GODWIT_LOG_LEVEL || 'info';
  if (!LOG_LEVELS.includes(level)) throw invalid(`GODWIT_LOG_LEVEL must be one of ${LOG_LEVELS.join(', ')}.`);
  return createLog(level);
}

export function temporalSettings(env: Environment, { engine }: Config): TemporalSettings {
  const apiKey = env.TEMPORAL_API_KEY || undefined;
  return {
    connection: { address: required(env, 'TEMPORAL_ADDRESS'), apiKey, tls: tls(env) },
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    taskQueue: env.TEMPORAL_TASK_QUEUE || 'godwit',
    uiUrl: env.TEMPORAL_UI_URL || (apiKey ? 'https://cloud.temporal.io' : 'http://127.0.0.1:8233'),
    workflow: {
      heartbeatTimeoutMs: engine.heartbeatTimeout,
      historyLimit: engine.historyLimit,
      tracesUrl: tracesUrl(env),
    },
  };
}

/** Without the project's id Langfuse finds the trace by a redirect, which may lose the observation that a link names. */
function tracesUrl(env: Environment): string | undefined {
  const base = (env.LANGFUSE_UI_URL || env.LANGFUSE_BASE_URL)?.replace(/\/+$/, '');
  if (!base) return undefined;
  return env.LANGFUSE_PROJECT_ID
    ? `${base}/project/${encodeURIComponent(env.LANGFUSE_PROJECT_ID)}/traces`
    : `${base}/trace`;
}

/** The variables have the names that Temporal's own tools give them. */
function tls(env: Environment): TemporalSettings['connection']['tls'] {
  const [crt, key, serverRootCACertificate] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map((name) =>
    pem(env, name),
  );
  const serverNameOverride = env.TEMPORAL_TLS_SERVER_NAME || undefined;
  if (Boolean(crt) !== Boolean(key))
    throw invalid('Set both TEMPORAL_TLS_CLIENT_CERT_* and TEMPORAL_TLS_CLIENT_KEY_*, or neither.');
  if (crt || serverRootCACertificate || serverNameOverride) {
    return { clientCertPair: crt && key && { crt, key }, serverRootCACertificate, serverNameOverride };
  }
  return env.TEMPORAL_TLS ? ['1', 'true'].includes(env.TEMPORAL_TLS.toLowerCase()) : undefined;
}

function pem(env: Environment, name: string): Buffer | undefined {
  const [data, path] = [env[`TEMPORAL_TLS_${name}_DATA`], env[`TEMPORAL_TLS_${name}_PATH`]];
  if (data) return Buffer.from(data);
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw invalid(`TEMPORAL_TLS_${name}_PATH cannot be read: ${messageOf(error)}`);
  }
}

function required(env: Environment, name: string): string {
  const value = env[name];
  if (!value) throw invalid(`${name} is not set. Set it, or use "godwit dev", which starts what is missing.`);
  return value;
}

function invalid(message: string): Problem {
  return new Problem('invalid', message);
}
