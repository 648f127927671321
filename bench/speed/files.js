// What the API holds while large files go in and out.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { megabytes } from './figures.js';
import { deploy } from './servers.js';

const AT_ONCE = 20;
const FILE_MIB = 100;

export const files = { files: transfers };

/** Twenty callers upload at once, while one downloads twenty times. Every download's digest is checked. */
async function transfers(teardown) {
  const { api, url, keyFor } = await deploy(teardown);
  const keys = await Promise.all(Array.from({ length: AT_ONCE }, (_, index) => keyFor(`sender-${index}`, ['member'])));
  const blocks = Array(FILE_MIB).fill(randomBytes(2 ** 20));
  const digest = blocks.reduce((hash, block) => hash.update(block), createHash('sha1')).digest('hex');

  async function call(key, path, body, expected) {
    const headers = { authorization: `Bearer ${key}`, ...(body && { 'content-length': FILE_MIB * 2 ** 20 }) };
    const sending = request(url + path, { method: body ? 'POST' : 'GET', headers });
    const [[reply]] = await Promise.all([once(sending, 'response'), pipeline(body ?? [], sending)]);
    if (reply.statusCode !== expected) throw new Error(`${path} answered ${reply.statusCode}.`);
    return reply;
  }
  const upload = async (key) =>
    JSON.parse(Buffer.concat(await (await call(key, '/v1/files?name=a', blocks, 201)).toArray()));
  async function download(key, { $file }) {
    const hash = createHash('sha1');
    for await (const piece of await call(key, `/v1/files/${$file}`, undefined, 200)) hash.update(piece);
    if (hash.digest('hex') !== digest) throw new Error('A download differs from its upload.');
  }

  const before = megabytes(api.pid, 'VmRSS');
  const stored = await upload(keys[0]);
  const began = performance.now();
  const [uploaded] = await Promise.all([Promise.all(keys.map(upload)), ...keys.map(() => download(keys[0], stored))]);
  const seconds = Math.round((performance.now() - began) / 1000);
  await download(keys.at(-1), uploaded.at(-1));
  return `the API grew by ${megabytes(api.pid, 'VmHWM') - before} MB at its peak, from ${before} MB; ${seconds} s`;
}
