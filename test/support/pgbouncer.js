import { existsSync } from 'node:fs';
import { chmod, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { inject } from 'vitest';
import { startChild } from '../../runtime/local/child.ts';
import { withPorts } from '../../runtime/local/ports.ts';

/** It refuses to run as root. */
const NOBODY = { uid: 65_534, gid: 65_534 };

/**
 * The address of the database at `url` through PgBouncer in transaction mode, which stops with the test. It changes
 * connections at every chance and wipes each after use, so whatever relies on a session fails at once.
 * Without PgBouncer, the test is skipped.
 */
export async function pooledFor(context, url) {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  const program = folders.map((folder) => join(folder, 'pgbouncer')).find(existsSync);
  if (!program && process.env.GODWIT_TEST_NO_SKIP) throw new Error('PgBouncer is not installed.');
  context.skip(!program, 'pgbouncer is not on PATH');
  context.skip(inject('databaseEngine') === 'pglite', 'PGlite has a single session');

  const folder = await mkdtemp(join(tmpdir(), 'godwit-pgbouncer-'));
  context.onTestFinished(() => rm(folder, { recursive: true, force: true }));
  await chmod(folder, 0o755);
  const [address, file] = [new URL(url), join(folder, 'pgbouncer.ini')];
  const [user, password] = [address.username, address.password].map(decodeURIComponent);
  await writeFile(join(folder, 'users'), `"${user}" "${password}"\n`);

  return withPorts(async (pick) => {
    const port = await pick(0);
    const settings = [
      ...['[databases]', `* = host=${address.hostname} port=${address.port || 5432}`, '[pgbouncer]'],
      ...['listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir ='],
      ...['auth_type = scram-sha-256', `auth_file = ${join(folder, 'users')}`],
      ...['pool_mode = transaction', 'default_pool_size = 3', 'server_round_robin = 1'],
      ...['server_reset_query = discard all', 'server_reset_query_always = 1'],
    ];
    await writeFile(file, `${settings.join('\n')}\n`);
    const user = process.getuid() === 0 ? NOBODY : undefined;
    const proxy = await startChild({ program, args: [file], files: join(folder, 'pgbouncer'), user });
    context.onTestFinished(proxy.stop);
    await proxy.ready(/process up/);
    address.host = `127.0.0.1:${port}`;
    return address.href;
  });
}
