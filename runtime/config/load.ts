import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '../../domain/base/failure.ts';
import { isRecord, throughJson } from '../../domain/base/json.ts';
import { type FieldError, fieldErrors, Problem } from '../../domain/base/problem.ts';
import { decodeText } from '../../services/files/text.ts';
import { parseYaml } from '../../services/files/yaml.ts';
import type { Environment } from './environment.ts';
import { Config } from './schema.ts';

type Path = (string | number)[];

const DEFAULT_FILES = ['godwit.yaml', 'godwit.yml'];
const SCALAR = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/;

/** A placeholder that is valid both as an address and as a key. */
export const UNSET = 'http://unset.invalid';

/**
 * Reads the configuration file, if there is one. Paths in it come back absolute. The `uncalled` sections are read for
 * their rules alone, so a variable in them need not be set.
 */
export function loadConfig(env: Environment, skip: (keyof Config)[] = [], uncalled: (keyof Config)[] = []): Config {
  const file = env.GODWIT_CONFIG || DEFAULT_FILES.find((name) => existsSync(name));
  if (!file) return parseConfig({}, env);
  const config = parseConfig(readYaml(file), env, { file, skip, uncalled });
  for (const api of Object.values(config.openapi)) api.spec = resolve(dirname(file), api.spec);
  for (const model of [config.documents.embeddings, config.documents.reranker])
    if (model && 'folder' in model) model.folder = resolve(dirname(file), model.folder);
  return { ...config, modules: config.modules.map((module) => resolve(dirname(file), module)) };
}

export function parseConfig(
  written: unknown,
  env: Environment,
  { file = 'configuration', skip = [] as string[], uncalled = [] as string[] } = {},
): Config {
  // YAML parses an empty section as null. Treat it as absent.
  const wanted = isRecord(written)
    ? Object.fromEntries(Object.entries(written).filter(([name, value]) => value !== null && !skip.includes(name)))
    : (written ?? {});
  const errors: FieldError[] = [];
  const onUnset = (name: string, path: Path) => {
    if (uncalled.includes(String(path[0]))) return UNSET;
    errors.push({ field: path.join('.'), message: `the variable ${name} is not set` });
    return '';
  };
  const parsed = check(interpolate(wanted, env, [], onUnset));
  if (parsed.success && errors.length === 0) return parsed.data;
  const unset = new Set(errors.map((error) => error.field));
  if (parsed.error) errors.push(...fieldErrors(parsed.error).filter((error) => !unset.has(error.field)));
  const lines = errors.map(({ field, message }) => `\n  ${field || 'the top level'}: ${message}`);
  throw new Problem('invalid', `${file} is not valid:${lines.join('')}`, errors);
}

/** Environment variables are text, so coerce a string such as "8" or "true" where a number or boolean is expected. */
function check(settings: unknown) {
  for (const issue of Config.safeParse(settings).error?.issues ?? []) {
    if (issue.code !== 'invalid_type' || !['number', 'boolean'].includes(issue.expected)) continue;
    const [holder, key] = [issue.path.slice(0, -1).reduce(partOf, settings), issue.path.at(-1) ?? ''];
    const text = partOf(holder, key);
    if (typeof text === 'string' && SCALAR.test(text)) Reflect.set(Object(holder), key, JSON.parse(text));
  }
  return Config.safeParse(settings, { error: ({ input }) => (input == null ? 'needs a value' : undefined) });
}

function partOf(value: unknown, key: PropertyKey): unknown {
  return Reflect.get(Object(value), key);
}

function readYaml(file: string): unknown {
  try {
    const [settings, ...others] = parseYaml(decodeText(readFileSync(file)));
    if (others.length > 0) throw new Error('it holds several documents. Remove the "---" between them.');
    // The JSON round trip also rejects a YAML alias that contains itself.
    return throughJson(settings);
  } catch (error) {
    throw new Problem('invalid', `${file} cannot be read: ${messageOf(error)}`);
  }
}

/**
 * Expands `${NAME}` and `${NAME:-default}`; `$${` is a literal `${`. It runs after parsing, so a variable's value
 * cannot inject YAML structure.
 */
function interpolate(
  value: unknown,
  env: Environment,
  path: Path,
  onUnset: (name: string, path: Path) => string,
): unknown {
  const inner = (part: unknown, key: string | number) => interpolate(part, env, [...path, key], onUnset);
  if (Array.isArray(value)) return value.map(inner);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, inner(part, key)]));
  if (typeof value !== 'string') return value;
  return value.replace(/\$(\$?)\{(\w+)(?::-([^}]*))?\}/g, (whole, escaped, name, fallback) => {
    if (escaped) return whole.slice(1);
    if (fallback !== undefined) return env[name] || fallback;
    return env[name] || onUnset(name, path);
  });
}
