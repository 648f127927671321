import { sep } from 'node:path';
import { messageOf } from '../../domain/base/failure.ts';
import type { Host } from '../../services/hosts/host.ts';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import type { Config } from '../config/schema.ts';
import { importModules } from '../modules.ts';
import type { Redeploy } from './deployments.ts';
import type { Reloadable } from './index.ts';
import type { Sources } from './sources.ts';

export function reloadableModules({ modules, engine }: Config, sources: Sources, redeploy: Redeploy): Reloadable {
  return {
    files: () => sources.list(),
    async reload() {
      sources.forget();
      const definitions = await withTimeout(engine.patience, importModules(modules));
      if (definitions === TIMED_OUT) throw new Error(`modules: loading did not finish within ${engine.patience} ms.`);
      return redeploy(definitions);
    },
  };
}

/** A new process replaces the old one, once it has listed its agents. */
export function reloadableHost(host: Host): Reloadable {
  const files = new Set<string>();
  return {
    files() {
      for (const file of host.listing?.sources ?? []) files.add(file);
      return [...files];
    },
    async reload() {
      try {
        return (await host.connect()).agents.map(({ name, version }) => `${name}@${version}`);
      } catch (error) {
        // A new file that fails to load is in no listing, but its traceback names it.
        for (const [, file = ''] of messageOf(error).matchAll(/"([^"\n]+)"/g))
          if (file.startsWith(sep)) files.add(file);
        throw error;
      }
    },
  };
}
