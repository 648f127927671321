import mime from 'mime';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { FileRef, MissionFiles, NewFile } from '../../domain/files/file.ts';
import { essenceOf, storedType, UNKNOWN_TYPE } from '../../domain/files/media-type.ts';
import { signatureOf } from '../files/text.ts';
import type { Redact } from './credentials.ts';
import { unusable } from './exchange.ts';

/** What a server says of a file, any of which may be missing or wrong, and its first bytes. */
export interface Returned {
  name: string | undefined;
  type: string | null | undefined;
  head: Uint8Array;
  content: NewFile['content'];
}

const MAX_STEM = 200;
/** What servers send when nobody chose a type. */
const VAGUE_TYPE = /^(application\/(octet-stream|(x-|force-)?download|binary|json)|binary\/.*|text\/(plain|html))$/;

/** Stores a file that an outside tool returned. A file that is refused, as for its size, is the call's error. */
export async function storeReturned(files: MissionFiles, redact: Redact, returned: Returned): Promise<FileRef> {
  const given = cleanName(redact(returned.name ?? ''));
  const type = typeOf(returned, given);
  const extension = type === UNKNOWN_TYPE ? null : mime.getExtension(essenceOf(type));
  const name = given || (extension ? `result.${extension}` : 'result');
  try {
    return await files.create({ name, type, content: returned.content });
  } catch (error) {
    if (!(error instanceof Problem) || !['too_large', 'too_many_files'].includes(error.code)) throw error;
    throw unusable(`is a file that cannot be stored. ${error.message.replace(/\.$/, '')}`);
  }
}

/** The last segment of an address, if it has an extension. */
export function nameInAddress(address: string): string | undefined {
  const name = /([^/]+\.\w{1,8})$/.exec(address.replace(/[?#].*/s, '').slice(-1000))?.[1];
  try {
    return name && decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** The bytes decide first, then the stated type, then the name. */
function typeOf({ type, head }: Returned, name: string): string {
  const stated = storedType(type ?? '');
  const signature = signatureOf(head);
  if (signature?.type) return signature.type;
  if (stated && !VAGUE_TYPE.test(essenceOf(stated))) return stated;
  const isText = stated && /^text\/|json/.test(stated) && !signature && !head.includes(0);
  return isText ? stated : (mime.getType(name) ?? UNKNOWN_TYPE);
}

/** Without folders, and without characters that could disguise it. A long one keeps its extension. */
function cleanName(given: string): string {
  const last = given.slice(Math.max(given.lastIndexOf('/'), given.lastIndexOf('\\')) + 1);
  const name = last.replace(/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu, '').trim();
  const extension = /\.\w{1,8}$/.exec(name)?.[0] ?? '';
  return /^\.*$/.test(name) ? '' : clip(name.slice(0, name.length - extension.length), MAX_STEM) + extension;
}
