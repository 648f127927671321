import { setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { createApp } from '../api/app.ts';
import { Limiter } from '../api/auth/limiter.ts';
import { Outgoing } from '../api/http/outgoing.ts';
import type { Services } from '../api/services.ts';
import { openChannels } from '../services/chat/channel.ts';
import { Inbox } from '../services/chat/inbox.ts';
import { Documents } from '../services/docsvc/index.ts';
import { startRestemming } from '../services/docsvc/restem.ts';
import { Directory } from '../services/intsvc/index.ts';
import { Loop } from '../services/loop.ts';
import { hasKeys } from '../services/store/auth/keys.ts';
import { HeadWatcher } from '../services/store/ledger/head-watcher.ts';
import { TextFeed } from '../services/store/ledger/text-feed.ts';
import { indexMissions } from '../services/store/queries/mission-terms.ts';
import { startTriggers } from '../services/triggers/index.ts';
import { adminKey, drainMs, type Environment, listenAddress, logFrom, publicUrl } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import { openMeaning } from './meaning/index.ts';
import { DATABASE, waitFor } from './start-up.ts';
import { openStores } from './stores.ts';
import type { Running } from './teardown.ts';

const INDEXING_POLL_MS = 2000;

/** With `anyPort`, the API listens on a free port if the configured one is taken. */
export async function startApi(
  env: Environment,
  config: Config,
  { anyPort = false, dev }: { anyPort?: boolean; dev?: Services['dev'] } = {},
): Promise<Running & { url: string }> {
  const [{ host, port }, key] = [listenAddress(env), adminKey(env)];
  const graceMs = drainMs(env);
  const givenUrl = publicUrl(env);
  const pem = env.GODWIT_SIGNING_KEY;
  const signingKeys = pem ? await (await import('../services/tools/signing.ts')).publicKeys(pem) : undefined;
  const meaning = await openMeaning(env, config.documents, (text) => logFrom(env).info(text));
  const stores = await openStores(env, config);
  const { db, health, log, temporal, workflows, relay } = stores;
  if (!key && !config.auth.oidc && !(await waitFor(DATABASE, { env, log }, () => hasKeys(db)))) {
    await stores.stop();
    throw new Error('GODWIT_ADMIN_KEY is not set. With no other key and no auth.oidc, nobody could use the API.');
  }
  const heads = new HeadWatcher(db, log);
  const texts = new TextFeed(db, log);
  const documents = new Documents(db, config.documents, meaning.embedder && { embedder: meaning.embedder, log });
  const triggers = startTriggers(config.triggers, { db, log, events: config.events, limits: config.limits });
  const committed = () => {
    relay.nudge();
    heads.pollSoon();
  };
  const chats = await openChannels(config.channels, log);
  const intake = { db, channels: config.channels, files: config.files, committed };
  const chat = chats.length > 0 ? new Inbox(chats, intake, log) : undefined;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let url = '';
  const app = await createApp({
    ...{ db, health, log, temporal, workflows, heads, texts },
    publicUrl: () => givenUrl ?? url,
    documents,
    directory: new Directory(db),
    caps: config.caps,
    calendars: config.calendars,
    channels: config.channels,
    chat,
    events: config.events,
    files: config.files,
    protocols: config.protocols,
    redactions: config.policy.redact,
    triggers: triggers.receivers,
    configuredUrl: givenUrl,
    adminKey: key,
    signingKeys,
    auth: config.auth,
    provider: config.auth.oidc && new (await import('../services/identity/oidc.ts')).Provider(config.auth.oidc, log),
    dev,
    limiter: new Limiter(config.limits),
    outgoing: new Outgoing(config.limits.bufferBytes),
    committed,
    closing: closing.signal,
  });

  const restemming = startRestemming(db, log, config.documents.language);
  const indexing = new Loop('indexing the inputs of missions', INDEXING_POLL_MS, log, () => indexMissions(db));

  async function stop() {
    closing.abort();
    const force = setTimeout(() => app.server.closeAllConnections(), graceMs);
    await app.close();
    clearTimeout(force);
    documents.stop();
    await triggers.stop();
    await chat?.stop();
    await meaning.stop();
    await restemming.stop();
    await indexing.stop();
    await heads.stop();
    await texts.stop();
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
  url = `http://${reachable(host)}:${(app.server.address() as AddressInfo).port}`;
  return { url, stop };
}

function reachable(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1';
  return host.includes(':') ? `[${host}]` : host;
}
