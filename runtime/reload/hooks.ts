// Runs on Node's loader thread. Node never forgets an ES module, so each reload asks for it under another URL.
import type { InitializeHook, ResolveHook } from 'node:module';
import type { MessagePort } from 'node:worker_threads';

export interface HooksData {
  /** How many reloads there have been. */
  reloads: Int32Array;
  /** Is told the URL of each of the user's files. */
  port: MessagePort;
}

const OURS = new URL('../..', import.meta.url).href;

let data: HooksData;

/** Neither an installed package nor Godwit, which may be linked from a checkout. */
export function isUsers(url: string): boolean {
  return url.startsWith('file:') && !url.includes('/node_modules/') && !url.startsWith(OURS);
}

export const initialize: InitializeHook<HooksData> = (given) => {
  data = given;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await next(specifier, context);
  if (!isUsers(resolved.url)) return resolved;
  data.port.postMessage(resolved.url);
  const [url, reloads] = [new URL(resolved.url), Atomics.load(data.reloads, 0)];
  if (reloads > 0) url.searchParams.set('reload', String(reloads));
  return { ...resolved, url: url.href };
};
