// Proxies that notice when a reply to a commit is on its way, while there is still time to lose it.
import { startProxy } from '../../test/support/proxy.js';

/** A statement's or a transaction's last words: it succeeded, and the connection is in no transaction. */
const COMMITTED = /(SELECT \d+|COMMIT)\0Z\0{3}.I$/;
const IDLE = /Z\0{3}.I$/;

/** To PostgreSQL. `onCommit` is given a function that drops the reply to an append. */
export function startDatabaseLine(port, onCommit) {
  return startProxy('127.0.0.1', port, (client, upstream) => {
    let appending = false;
    client.on('data', (data) => {
      appending ||= data.includes('append_entries');
    });
    upstream.on('data', (data) => {
      const tail = data.subarray(-32).toString('latin1');
      if (appending && COMMITTED.test(tail)) onCommit(() => hangUp(client, upstream));
      if (IDLE.test(tail)) appending = false;
    });
  });
}

/** To the API. `onAccepted` is given the path of a POST that succeeded, and a function that drops its reply. */
export function startApiLine(port, onAccepted) {
  return startProxy('127.0.0.1', port, (client, upstream) => {
    let posted;
    client.on('data', (data) => {
      posted ??= /^POST (\S+)/.exec(data)?.[1];
    });
    upstream.on('data', (data) => {
      if (posted && /^HTTP\/1.1 2/.test(data)) onAccepted(posted, () => hangUp(client, upstream));
      posted = undefined;
    });
  });
}

function hangUp(...sockets) {
  for (const socket of sockets) socket.destroy();
}
