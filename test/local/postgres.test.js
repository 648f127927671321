import { once } from 'node:events';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { withPorts } from '../../runtime/local/ports.ts';
import { startPostgres } from '../../runtime/local/postgres.ts';
import { query } from '../support/query.js';
import { descendantsOf, hasPostgres, pidOf, say, stillRunning, stoppedAfterTest, tempFolder } from './stack.js';

test.skipIf(!hasPostgres)(
  'a cluster is private and durable, and comes back on the same port with its data',
  async () => {
    const project = tempFolder();
    const dataDir = join(project, '.godwit');
    const first = await stoppedAfterTest(startPostgres({ dataDir, say, port: 0 }));
    expect([project, dataDir].map((folder) => statSync(folder).mode & 0o777)).toEqual([0o700, 0o700]);
    const settings = `select current_setting('fsync') as fsync, current_setting('server_encoding') as encoding,
    current_setting('listen_addresses') as listens, lower('ÉTÉ') as lowered`;
    expect(await query(first.url, settings)).toEqual([
      { fsync: 'on', encoding: 'UTF8', listens: '127.0.0.1', lowered: 'été' },
    ]);
    const mistyped = Object.assign(new URL(first.url), { password: 'mistyped' });
    await expect(query(mistyped.href, 'select 1')).rejects.toThrow('password authentication failed');
    await query(first.url, "create table notes as select 'kept' as note");

    const server = pidOf(dataDir, 'postgres');
    const all = [server, ...descendantsOf(server)];
    await first.stop();
    expect(stillRunning(all)).toEqual([]);

    const second = await stoppedAfterTest(
      startPostgres({ dataDir, say, port: Number(mistyped.port), engine: 'pglite' }),
    );
    expect(second).toMatchObject({ url: first.url, engine: 'postgres' });
    expect(await query(second.url, 'select * from notes')).toEqual([{ note: 'kept' }]);
  },
);

test('a folder made by a version that is now missing says which to install', async () => {
  const dataDir = tempFolder();
  mkdirSync(join(dataDir, 'postgres/data'), { recursive: true });
  writeFileSync(join(dataDir, 'postgres/data/PG_VERSION'), '99\n');
  await expect(startPostgres({ dataDir, say })).rejects.toThrow(/made by PostgreSQL 99.*apt install postgresql-99/);
});

async function listen(port) {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

test('a usual port that is taken gives way to another, but one that was asked for is an error', async () => {
  const taken = await listen(0);
  expect(await withPorts((pick) => pick(taken))).not.toBe(taken);
  await expect(withPorts((pick) => pick(0, taken))).rejects.toThrow(`Port ${taken} is not free`);
});

test('servers that both saw the usual port free end up on one each', async () => {
  const usual = await withPorts((pick) => pick(0));
  const seen = [];
  const start = async (pick) => {
    const port = await pick(usual);
    seen.push(port);
    if (seen.length === 1) await listen(port);
    return listen(port);
  };
  expect(await withPorts(start)).not.toBe(usual);
  expect(seen[0]).toBe(usual);
});
