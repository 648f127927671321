import { once } from 'node:events';
import { createServer } from 'node:http';

/** An outside system that keeps its own count. It never answers the first call for the parcel `stallAt`. */
export async function startWarehouse(stallAt, say) {
  const calls = [];
  const keysOf = (parcel) => calls.filter((call) => call.parcel === parcel).map((call) => call.key);
  const server = createServer((request, response) => {
    const [parcel, key] = [Number(request.url.split('/').at(-1)), request.headers['idempotency-key']];
    const known = keysOf(parcel).includes(key);
    calls.push({ parcel, key });
    say(`  warehouse: parcel ${parcel} ${known ? 'again, under the same key: not shipped twice' : 'shipped'}`);
    if (parcel === stallAt && keysOf(parcel).length === 1) server.emit('stalled');
    else response.end(`receipt ${parcel}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stalled: once(server, 'stalled'),
    /** The idempotency key of each call for a parcel. */
    keysOf,
    async stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
