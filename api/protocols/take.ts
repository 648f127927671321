import type { FastifyRequest } from 'fastify';
import { fingerprint } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { type FileRef, MAX_FILES } from '../../domain/files/file.ts';
import { UNKNOWN_TYPE } from '../../domain/files/media-type.ts';
import { isBase64 } from '../../domain/tools/binary.ts';
import { getFile } from '../../services/store/attachments/access.ts';
import { discardUploads, writeFile } from '../../services/store/attachments/content.ts';
import type { Database } from '../../services/store/db/database.ts';
import { idempotently } from '../../services/store/queues/idempotency-keys.ts';
import { keyOf } from '../idempotency.ts';
import type { Services } from '../services.ts';

/** A file in a message: its bytes, or the address of one that was uploaded. */
export type Attachment = { name?: string; type?: string } & ({ base64: string } | { url: string });

export interface Command<Reply> {
  /** The protocol's own key against repeats. An `Idempotency-Key` header takes its place. */
  key: unknown[] | undefined;
  /** A repeat must have the same. */
  content: unknown;
  attachments?: Attachment[];
  run(tx: Database, files: FileRef[]): Promise<Reply>;
}

const WRITE_MS = 60_000;

/** Stores a command's files and commits it, once for each key. A refusal or a repeat leaves no file behind. */
export async function take<Reply>(
  services: Services,
  request: FastifyRequest,
  command: Command<Reply>,
): Promise<Reply> {
  const { db } = services;
  const { caller, routeOptions, params } = request;
  const { content, attachments = [] } = command;
  if (attachments.length > MAX_FILES) throw invalid(`are more than ${MAX_FILES}`);
  const key = keyOf(request) ?? (command.key && fingerprint([routeOptions.url, params, command.key]));
  const stored: FileRef[] = [];
  let isUsed = false;
  try {
    const files: FileRef[] = [];
    for (const attachment of attachments) {
      const { id, upload } = read(attachment);
      const owner = { tenant: caller.tenant, uploader: caller.subject };
      const file = upload
        ? await writeFile((run) => run(db), services.files, owner, upload)
        : await getFile(db, caller, id);
      files.push(file);
      if (upload) stored.push(file);
    }
    return await idempotently(db, caller, key, [routeOptions.url, params, content, attachments], async (tx) => {
      const reply = await command.run(tx, files);
      isUsed = true;
      return reply;
    });
  } finally {
    services.committed();
    // If this fails, they expire.
    if (!isUsed) await discardUploads(db, stored).catch(() => {});
  }
}

/** No address is fetched: a caller could otherwise make the API call into its own network. */
function read({ name, type, ...source }: Attachment) {
  const id = 'url' in source ? /\/v1\/files\/([\da-f-]{36})$/.exec(source.url.slice(-100))?.[1] : undefined;
  if (id && 'url' in source && !source.url.startsWith('data:')) return { id };
  const [head, stated] = ('url' in source && /^data:([^,]{0,200});base64,/.exec(source.url)) || [];
  const base64 = 'url' in source ? head && source.url.slice(head.length) : source.base64;
  if (base64 === undefined) throw invalid('must be sent as base64, or as the address of an upload to /v1/files');
  if (!isBase64(base64)) throw invalid('hold data that is not base64');
  const content = Buffer.from(base64, 'base64');
  return { upload: { name: name || 'attachment', type: type || stated || UNKNOWN_TYPE, content, withinMs: WRITE_MS } };
}

function invalid(message: string): Problem {
  return Problem.invalid([{ field: 'files', message }]);
}

export function fileUrl({ publicUrl }: Services, { $file }: FileRef): string {
  return `${publicUrl()}/v1/files/${$file}`;
}
