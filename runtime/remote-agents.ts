import { filesOf } from '../activities/calls/mission-files.ts';
import type { Engine } from '../activities/engine.ts';
import type { Remote } from '../services/tools/a2a/connection.ts';
import type { Environment } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import type { RemoteAgent } from './config/tools.ts';
import type { Running } from './teardown.ts';
import { accessOf } from './tool-access.ts';

export const CARD_MS = 30_000;

/** A2A's SDK is loaded only where a remote agent is configured, to keep a worker's start short. */
export async function openRemote(name: string, settings: RemoteAgent, env: Environment): Promise<Remote> {
  const { Remote } = await import('../services/tools/a2a/connection.ts');
  return new Remote(name, settings, await accessOf(settings, env));
}

/** A loop for each remote agent, so that one which hangs holds up no other's tasks. */
export function watchRemotes({ a2a }: Config, env: Environment, engine: Engine): Promise<Running[]> {
  const watching = Object.entries(a2a).map(async ([name, settings]) => {
    const { watchTasks } = await import('../services/tools/a2a/watcher.ts');
    return watchTasks(await openRemote(name, settings, env), {
      db: engine.db,
      log: engine.log.child({ remote: name }),
      filesOf: (tenant, id) => filesOf(engine, { id, started: { requester: { tenant } } }),
      committed: () => engine.committed(),
    });
  });
  return Promise.all(watching);
}
