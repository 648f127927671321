import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { messageOf } from '../../domain/failure.ts';
import { isRecord } from '../../domain/json.ts';
import { type FieldError, fieldErrors, Problem } from '../../domain/problem.ts';
import { decodeText } from '../../services/files/text.ts';
import type { Environment } from './environment.ts';
import { Config } from './schema.ts';

const DEFAULT_FILE = 'godwit.yaml';

/** Reads the configuration file, if there is one. Paths in it come back absolute. */
export function loadConfig(env: Environment, skip: (keyof Config)[] = []): Config {
  const file = env.GODWIT_CONFIG || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined);
  if (!file) return parseConfig({}, env);
  const config = parseConfig(readYaml(file), env, { file, skip });
  return { ...config, modules: config.modules.map((module) => resolve(dirname(file), module)) };
}

export function parseConfig(
  written: unknown,
  env: Environment,
  { file = 'configuration', skip = [] as string[] } = {},
): Config {
  // A heading with nothing under it reads as null.
  const wanted = isRecord(written)
    ? Object.fromEntries(Object.entries(written).filter(([name, value]) => value !== null && !skip.includes(name)))
    : (written ?? {});
  const errors: FieldError[] = [];
  const parsed = Config.safeParse(interpolate(wanted, env, [], errors));
  if (parsed.success && errors.length === 0) return parsed.data;
  const unset = new Set(errors.map((error) => error.field));
  if (parsed.error) errors.push(...fieldErrors(parsed.error).filter((error) => !unset.has(error.field)));
  const lines = errors.map(({ field, message }) => `\n  ${field || 'the top level'}: ${message}`);
  throw new Problem('invalid', `${file} is not valid:${lines.join('')}`, errors);
}

function readYaml(file: string): unknown {
  try {
    return parse(decodeText(readFileSync(file)), { merge: true });
  } catch (error) {
    throw new Problem('invalid', `${file} cannot be read: ${messageOf(error)}`);
  }
}

/** Done after parsing, so that a variable's value is text and can never become structure. `$${` is a literal `${`. */
function interpolate(value: unknown, env: Environment, path: (string | number)[], errors: FieldError[]): unknown {
  const inner = (part: unknown, key: string | number) => interpolate(part, env, [...path, key], errors);
  if (Array.isArray(value)) return value.map(inner);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, inner(part, key)]));
  if (typeof value !== 'string') return value;
  return value.replace(/\$(\$?)\{(\w+)\}/g, (whole, escaped, name) => {
    if (escaped) return whole.slice(1);
    if (env[name] === undefined) errors.push({ field: path.join('.'), message: `the variable ${name} is not set` });
    return env[name] ?? '';
  });
}
