import { existsSync, readFileSync } from 'node:fs';
import { isAgent } from '../../agents/agent.ts';
import { isTool } from '../../agents/tool.ts';
import { ModelSettings } from '../../domain/models/model.ts';
import { decodeText } from '../../services/files/text.ts';
import { loadConfig, parseConfig, UNSET } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { withChildren } from '../registry.ts';
import type { ModelServer } from './model-server.ts';

/** Reads the configuration, with placeholders for unset variables: a test needs no real secret or address. */
export function readConfig(given: string | object = {}): Config {
  if (typeof given !== 'string') return parseConfig(given, process.env);
  const text = existsSync(given) ? decodeText(readFileSync(given)) : '';
  const needed = Array.from(text.matchAll(/\$\{(\w+)\}/g), ([, name = '']) => [name, process.env[name] || UNSET]);
  const env = { ...process.env, ...Object.fromEntries(needed), GODWIT_CONFIG: given };
  return loadConfig(env, ['webhooks', 'mail', 'auth']);
}

/** The test's definitions, plus those of the configured modules that have other names. */
export async function readDefinitions({ modules }: Config, given: unknown[]): Promise<unknown[]> {
  if (modules.length === 0) return given;
  const { importModules } = await import('../modules.ts');
  const key = (value: unknown) => (isAgent(value) || isTool(value) ? `${value.kind} ${value.name}` : undefined);
  const replaced = new Set(given.map(key));
  return [...given, ...(await importModules(modules)).filter((value) => !replaced.has(key(value)))];
}

/** The models and tools that agents reference by name. Each must exist for the engine to start, even if unused. */
export function namedIn(config: Config, definitions: unknown[]): { models: string[]; tools: string[] } {
  const [coded, declared] = [withChildren(definitions.filter(isAgent)), Object.values(config.agents)];
  return {
    models: [
      ...coded.flatMap(({ settings }) => settings.model ?? []),
      ...declared.map(({ model = 'default' }) => model),
    ],
    tools: [...coded, ...declared].flatMap(({ tools }) => [...tools]).filter((tool) => typeof tool === 'string'),
  };
}

/** Points every model at the scripted server. The configured ones keep their other settings. */
export function scriptedModels(config: Config, named: string[], server: ModelServer): Config['models'] {
  const free = ModelSettings.parse({ ...server.settings(), price: { input: 0, output: 0 } });
  const configured = Object.entries(config.models).map(([name, { apiKey: _key, headers: _headers, ...settings }]) => [
    name,
    { ...settings, baseUrl: server.settings(settings.api).baseUrl },
  ]);
  return Object.fromEntries([...['default', ...named].map((name) => [name, free]), ...configured]);
}
