import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server';
import type { FileRef } from '../../../domain/files/file.ts';
import { describeQuestion, describeToProgram, questionsIn, type Standing } from '../../../domain/view/standing.ts';
import { findFiles } from '../../../services/store/attachments/access.ts';
import { readChunks } from '../../../services/store/attachments/content.ts';
import type { Exchange } from '../exchange.ts';
import { fileUrl } from '../take.ts';

/** The files of one result that are sent whole. The rest are links, since a client gives all of a result to its model. */
const INLINE_BYTES = 2 ** 20;
const TEXT_TYPE = /^text\/|json|[/+]xml|yaml/i;

/** A mission as a tool's result. Some clients give their model only the text, and others only the structure. */
export async function resultOf(exchange: Exchange, standing: Standing): Promise<CallToolResult> {
  const { missionId, status, waits, url, ending } = standing;
  const text = ending ? describeToProgram(standing) : describeOpen(standing);
  const outcome =
    status === 'completed' && ending && 'result' in ending ? { result: ending.result } : { message: text };
  return {
    content: [{ type: 'text', text }, ...(await blocksOf(exchange, ending?.files ?? []))],
    structuredContent: { missionId, status, url, ...outcome, ...(waits.length > 0 && { waits }) },
    isError: status === 'failed' || undefined,
  };
}

export function describeOpen(standing: Standing): string {
  const { missionId, status } = standing;
  const questions = questionsIn(standing).map(
    (question) =>
      `Ask the user this, and call mission_answer (questionId ${question.id}):\n${describeQuestion(question)}`,
  );
  const advice = 'It goes on by itself, so do not start it again. mission_status gives its result later.';
  return [`Mission ${missionId} is ${status}.`, describeToProgram(standing), ...questions, advice].join('\n');
}

async function blocksOf(exchange: Exchange, named: FileRef[]): Promise<ContentBlock[]> {
  const { services, request } = exchange;
  const ids = named.map(({ $file }) => $file);
  const readable = new Set((await findFiles(services.db, request.caller, ids)).map(({ $file }) => $file));
  const blocks: ContentBlock[] = [];
  let room = INLINE_BYTES;
  for (const file of named.filter(({ $file }) => readable.has($file))) {
    const { name, type: mimeType, size } = file;
    const media = /^(image(?!\/svg)|audio)/.exec(mimeType)?.[1] as 'image' | 'audio' | undefined;
    if (size > room || !(media || TEXT_TYPE.test(mimeType))) {
      blocks.push({ type: 'resource_link', uri: fileUrl(services, file), name, mimeType, size });
      continue;
    }
    room -= size;
    const resource = await contentsOf(exchange, file);
    blocks.push(
      media && 'blob' in resource ? { type: media, data: resource.blob, mimeType } : { type: 'resource', resource },
    );
  }
  return blocks;
}

/** It does not check the caller's access. */
export async function contentsOf({ services }: Exchange, file: FileRef) {
  const bytes = await buffer(readChunks((run) => run(services.db), file));
  const about = { uri: fileUrl(services, file), mimeType: file.type };
  return TEXT_TYPE.test(file.type) && isUtf8(bytes)
    ? { ...about, text: bytes.toString() }
    : { ...about, blob: bytes.toString('base64') };
}
