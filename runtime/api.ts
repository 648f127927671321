import { setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { createApp } from '../api/app.ts';
import { Documents } from '../services/docsvc/index.ts';
import { startRestemming } from '../services/docsvc/restem.ts';
import { Directory } from '../services/intsvc/index.ts';
import { Heads } from '../services/store/heads.ts';
import { adminKey, type Environment, listenAddress } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import { openStores } from './stores.ts';
import type { Running } from './teardown.ts';

/** How long a client that has stopped reading may hold up a shutdown. */
const CLOSE_GRACE_MS = 10_000;

/** Under `anyPort`, a port that is taken gives way to a free one. */
export async function startApi(
  env: Environment,
  config: Config,
  { anyPort = false } = {},
): Promise<Running & { url: string }> {
  const [{ host, port }, key] = [listenAddress(env), adminKey(env)];
  const stores = await openStores(env, config);
  const { db, log, temporal, relay } = stores;
  const heads = new Heads(db, log);
  const documents = new Documents(db, config.documents);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const app = await createApp({
    ...{ db, log, temporal, heads },
    documents,
    directory: new Directory(db),
    channels: config.channels,
    adminKey: key,
    committed: () => relay.nudge(),
    closing: closing.signal,
  });

  const restemming = startRestemming(db, log, config.documents.language);

  async function stop() {
    closing.abort();
    const force = setTimeout(() => app.server.closeAllConnections(), CLOSE_GRACE_MS);
    await app.close();
    clearTimeout(force);
    documents.stop();
    await restemming.stop();
    await heads.stop();
    await stores.stop();
  }

  try {
    await app.listen({ host, port }).catch((error) => {
      if (error.code !== 'EADDRINUSE') throw error;
      if (anyPort) return app.listen({ host, port: 0 });
      throw new Error(`Port ${port} is in use on ${host}. Set PORT to another.`);
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return { url: `http://${reachable(host)}:${(app.server.address() as AddressInfo).port}`, stop };
}

function reachable(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1';
  return host.includes(':') ? `[${host}]` : host;
}
