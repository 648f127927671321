import * as http from 'node:http';
import * as https from 'node:https';
import { messageOf } from '../../domain/base/failure.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { Pipe } from './channel.ts';

const UPGRADE = 'godwit-host';
const CONNECT_TIMEOUT_MS = 10_000;

/** Connects to a shared host by an HTTP upgrade. Throws an `unauthenticated` problem if the host refuses the secret. */
export function connectTo(url: string, secret: string): Promise<Pipe> {
  const headers = { connection: 'upgrade', upgrade: UPGRADE, authorization: `Bearer ${secret}` };
  const { host, protocol } = new URL(url);
  const request = (protocol === 'https:' ? https : http).get(url, { headers, agent: false });
  const timer = setTimeout(() => request.destroy(new Error('it gave no answer')), CONNECT_TIMEOUT_MS);

  return new Promise<Pipe>((resolve, reject) => {
    request.on('error', (error) => reject(new Error(`${host} is out of reach: ${messageOf(error)}`)));
    request.on('response', ({ statusCode }) => {
      if (statusCode === 401) reject(new Problem('unauthenticated', `${host} refuses the secret.`));
      else reject(new Error(`${host} answered ${statusCode}, and did not upgrade the connection to ${UPGRADE}.`));
      request.destroy();
    });
    request.on('upgrade', (_response, socket, head) => {
      socket.setNoDelay().unshift(head);
      const ended = new Promise<string>((end) => {
        socket.on('error', (error) => end(`the connection to ${host} failed: ${messageOf(error)}`));
        for (const event of ['end', 'close']) socket.once(event, () => end(`${host} closed the connection.`));
      });
      resolve({ input: socket, output: socket, ended, print() {}, close: async () => void socket.destroy() });
    });
  }).finally(() => clearTimeout(timer));
}
