import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/**
 * A loopback TCP proxy to `host` and `port`. Between `cut` and `restore` it resets every connection, open or new.
 * `tap(client, upstream)` is given both ends of each connection, and its listeners hear data before it is passed on.
 */
export async function startProxy(host, port, tap) {
  const sockets = new Set();
  let isCut = false;

  // It keeps listening while cut, or another process could take its port.
  const server = createServer({ noDelay: true }, (client) => {
    if (isCut) return client.resetAndDestroy();
    const upstream = connect({ host, port: Number(port), noDelay: true });
    tap?.(client, upstream);
    forward(client, upstream);
    forward(upstream, client);
  });

  function forward(from, to) {
    sockets.add(from);
    from.on('close', () => sockets.delete(from));
    from.on('error', () => to.destroy());
    from.pipe(to);
  }

  function cut() {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  }

  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: server.address().port,
    cut,
    restore() {
      isCut = false;
    },
    async close() {
      cut();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
