import { isRecord } from '../domain/base/json.ts';
import { inPackage } from '../services/package.ts';
import type { Environment } from './config/environment.ts';
import { loadConfig } from './config/load.ts';
import type { Config } from './config/schema.ts';
import { importer, importModules } from './modules.ts';
import type { Running } from './teardown.ts';

/** The sample company's back office. */
export interface SampleOffice extends Running {
  url: string;
}

/** For `godwit check`, which calls no tool. */
const NO_OFFICE = 'http://office.invalid';

/** The examples are not served once the user has agents of their own, since the names could clash. */
function isServed(env: Environment, { modules, agents, hosts }: Config): boolean {
  return env.GODWIT_SAMPLE !== '0' && modules.length + Object.keys({ ...agents, ...hosts }).length === 0;
}

export async function startSampleOffice(env: Environment, config: Config, dataDir: string) {
  if (!isServed(env, config)) return undefined;
  type Sample = { start(dataDir: string): Promise<SampleOffice> };
  return (await importer().import<Sample>(inPackage('examples/processes/sample.ts'))).start(dataDir);
}

/**
 * Adds the sample company's godwit.yaml to a configuration, and loads its modules. Lists are joined. In any other
 * section, a name that the user's configuration has keeps the user's value.
 */
export async function withSample(env: Environment, config: Config, officeUrl = NO_OFFICE) {
  if (!isServed(env, config)) return { config, definitions: [] };
  const file = inPackage('examples/processes/godwit.yaml');
  const { modules, ...sections } = loadConfig({ ...env, GODWIT_CONFIG: file, KESTREL_OFFICE_URL: officeUrl });
  const merged: Record<string, unknown> = { ...config };
  for (const [name, sample] of Object.entries(sections)) {
    const own = merged[name];
    if (Array.isArray(own) && Array.isArray(sample)) merged[name] = [...own, ...sample];
    else if (isRecord(own) && isRecord(sample)) merged[name] = { ...sample, ...own };
  }
  return { config: merged as Config, definitions: await importModules(modules) };
}
