import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { Attachment } from '../../domain/chat/event.ts';
import { type FileRef, MAX_FILES } from '../../domain/files/file.ts';
import { UNKNOWN_TYPE } from '../../domain/files/media-type.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { Refusal } from '../notifications/route.ts';
import { writeFile } from '../store/attachments/content.ts';
import type { Channel } from './channel.ts';
import type { Intake } from './handle.ts';

const DOWNLOAD_MS = toMs('5m');

/** Stores a message's files as its sender's uploads. A refusal is returned, since the sender is to be told of it. */
export async function storeAttachments(
  { db, files: settings }: Intake,
  { platform }: Channel,
  { tenant, subject: uploader }: Caller,
  attachments: Attachment[],
  signal: (ms: number) => AbortSignal,
): Promise<FileRef[] | Problem> {
  if (attachments.length > MAX_FILES) return new Problem('too_large', `A message holds at most ${MAX_FILES} files.`);
  const files: FileRef[] = [];
  for (const attachment of attachments) {
    const { name } = attachment;
    try {
      const { body, headers } = await platform.download(attachment, signal(DOWNLOAD_MS));
      const type = attachment.type || headers.get('content-type') || UNKNOWN_TYPE;
      const file = { name, type, content: body ?? '', withinMs: DOWNLOAD_MS };
      files.push(await writeFile((query) => query(db), settings, { tenant, uploader }, file));
    } catch (error) {
      if (!(error instanceof Problem || error instanceof Refusal)) throw error;
      return new Problem(
        'unreadable_file',
        `Your message was not taken, since ${name} could not be stored. ${error.message}`,
      );
    }
  }
  return files;
}
