import { openAsBlob } from 'node:fs';
import { mkdir, open, rm, stat } from 'node:fs/promises';
import { basename, join, parse } from 'node:path';
import { pipeline } from 'node:stream/promises';
import mime from 'mime';
import type { Client, FileRef } from '../client/index.ts';

/** File systems take 255 bytes, and a number may be added. */
const MAX_STEM_BYTES = 200;

/** Streams a file from disk. Without `type`, its extension says what it is. */
export async function upload(client: Client, path: string, { name = basename(path), type = '' } = {}) {
  if (!(await stat(path).catch(() => undefined))?.isFile()) throw new Error(`${path} is not a file.`);
  return client.files.put({ name, type: type || (mime.getType(path) ?? undefined), content: await openAsBlob(path) });
}

export async function uploadAll(client: Client, paths: string[]): Promise<FileRef[]> {
  const files: FileRef[] = [];
  for (const path of paths) files.push(await upload(client, path));
  return files;
}

/** Saves a file in the folder, under a name that is not taken, and returns its path. A cut download leaves nothing. */
export async function save(client: Client, id: string, folder: string): Promise<string> {
  const { body, headers } = await client.files.get(id);
  const [, encoded = id] = /filename\*=UTF-8''([^;]+)/.exec(headers.get('content-disposition') ?? '') ?? [];
  await mkdir(folder, { recursive: true });
  const { path, handle } = await create(folder, safeName(decodeURIComponent(encoded)));
  try {
    await pipeline(body ?? [], handle.createWriteStream());
    return path;
  } catch (cause) {
    await rm(path, { force: true });
    throw new Error(`${path} was not saved: ${(cause as Error).message}`, { cause });
  }
}

/** A model or a stranger may have chosen the name. It becomes one that is no path, device, option or hidden file. */
export function safeName(given: string): string {
  const plain = given
    .replace(/[\p{Cc}/\\:*?"<>|]|^[.\s-]+|[.\s]$/gu, '_')
    .replace(/^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i, '_$1');
  const [extension = ''] = /\.\w{1,16}$/.exec(plain) ?? [];
  const stem = [...plain.slice(0, plain.length - extension.length)];
  while (Buffer.byteLength(stem.join('')) > MAX_STEM_BYTES) stem.pop();
  return stem.join('') + extension;
}

/** `wx` fails on anything that exists, a symbolic link included. */
async function create(folder: string, wanted: string) {
  const { name, ext } = parse(wanted);
  for (let number = 1; ; number++) {
    const path = join(folder, number === 1 ? wanted : `${name} (${number})${ext}`);
    try {
      return { path, handle: await open(path, 'wx') };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
}
