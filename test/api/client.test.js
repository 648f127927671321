import { once } from 'node:events';
import { createServer } from 'node:http';
import { ApiError, ConnectionError, createClient } from 'godwit/client';
import { expect, onTestFinished, test } from 'vitest';

/** A client whose address holds something else than Godwit, such as a proxy. */
async function clientOf(handler, key = 'key') {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return createClient({ url: `http://127.0.0.1:${server.address().port}/`, key });
}

test("a proxy's own error page is still an ApiError", async () => {
  const client = await clientOf((_, response) => response.writeHead(502).end('<html>'));
  const error = await client.me().catch((error) => error);
  expect(error).toBeInstanceOf(ApiError);
  expect(error).toMatchObject({ status: 502, code: 'http_error' });
});

test.each([
  ['is never sent', (response) => response.destroy()],
  ['breaks off', (response) => response.write('{"sub', () => response.destroy())],
  ['is a web page', (response) => response.end('<html>')],
])('a reply that %s is a ConnectionError', async (_, answer) => {
  const client = await clientOf((_, response) => answer(response));
  await expect(client.me()).rejects.toBeInstanceOf(ConnectionError);
});

test('a key that no header can hold is refused without being quoted', async () => {
  const client = await clientOf((_, response) => response.end('{}'), 'secret\nline');
  await expect(client.me()).rejects.toThrow(/^The authorization header can hold only printable ASCII\.$/);
});

test('a long wait is made of requests that a proxy would not time out', async () => {
  const urls = [];
  const client = await clientOf(({ url }, response) => urls.push(url) && response.end('{"status":"running"}'));
  expect(await client.missions.get('a/b', { wait: 120 })).toEqual({ status: 'running' });
  expect(urls).toEqual([50, 50, 20].map((seconds) => `/v1/missions/a%2Fb?wait=${seconds}`));
});
