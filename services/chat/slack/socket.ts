import { once } from 'node:events';
import type { SocketModeOptions } from '@slack/socket-mode';
import { Problem } from '../../../domain/base/problem.ts';
import type { Log } from '../../log.ts';
import { Loop } from '../../loop.ts';
import { TIMED_OUT, withTimeout } from '../../timeout.ts';
import type { Listener } from '../platform.ts';

const RECONNECT_MS = 2000;
const CONNECT_MS = 15_000;
const CLOSE_MS = 1000;

/** Keeps a Socket Mode connection. An envelope is acknowledged after `take`, so Slack repeats one that was not committed. */
export function listenToSocket(
  options: SocketModeOptions,
  log: Log,
  take: (payload: unknown) => Promise<unknown>,
): Listener {
  const stopping = new AbortController();
  const stopped = once(stopping.signal, 'abort');
  let connected = false;

  async function receive({ body, ack }: { body: unknown; ack(): Promise<void> }) {
    try {
      await take(body).catch((error) => {
        if (!(error instanceof Problem && error.code === 'forbidden')) throw error;
        log.warn(error.message);
      });
      await ack();
    } catch (err) {
      log.warn({ err }, 'a Slack event was not acknowledged');
    }
  }

  // The SDK's own reconnection gives up, with an unhandled rejection, if the network is down.
  const loop = new Loop('connecting to Slack', RECONNECT_MS, log, async () => {
    const { SocketModeClient } = await import('@slack/socket-mode');
    const clientOptions = { ...options.clientOptions, timeout: CONNECT_MS };
    const client = new SocketModeClient({ ...options, clientOptions, autoReconnectEnabled: false });
    client.on('slack_event', receive);
    const closed = new Promise((resolve) => client.once('disconnected', resolve));
    try {
      if ((await withTimeout(CONNECT_MS, Promise.race([client.start(), stopped]))) === TIMED_OUT)
        throw new Error(`Slack did not answer within ${CONNECT_MS} ms.`);
      connected = true;
      await Promise.race([closed, stopped]);
    } finally {
      connected = false;
      await withTimeout(CLOSE_MS, client.disconnect());
    }
  });

  return {
    get connected() {
      return connected;
    },
    stop() {
      stopping.abort();
      return loop.stop();
    },
  };
}
