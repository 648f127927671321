// Usage: holder.js DATA_DIR [postgres|pglite] [temporal]. After Ctrl-C it stops its servers once its input ends.
import { once } from 'node:events';
import { lockDataFolder } from '../../dist/runtime/local/data-folder.js';
import { startPostgres } from '../../dist/runtime/local/postgres.js';
import { startTemporal } from '../../dist/runtime/local/temporal.js';
import { PGLITE_FLAGS } from '../support/process.js';

const [dataDir = '', ...names] = process.argv.slice(2);
const lock = await lockDataFolder(dataDir);
const options = { dataDir, port: 0, say() {}, nodeArgs: PGLITE_FLAGS };
const servers = await Promise.all(
  names.map((name) => (name === 'temporal' ? startTemporal(options) : startPostgres({ ...options, engine: name }))),
);
process.once('SIGINT', () => console.log('interrupted'));
console.log(JSON.stringify(Object.assign({}, ...servers)));
await once(process.stdin.resume(), 'end');
await Promise.all(servers.map((server) => server.stop()));
await lock.release();
