// The program that `Parsers` starts. It answers each upload with one reply. Its argument is its memory limit, in MiB.
import { Worker } from 'node:worker_threads';
import type { Upload } from '../../domain/document.ts';
import { messageOf } from '../../domain/failure.ts';
import { Problem, type ProblemCode } from '../../domain/problem.ts';
import { type ParsedDocument, parseUpload } from './parse.ts';

type Outcome = { parsed: ParsedDocument } | { code: ProblemCode; message: string };
/** A process that has grown is not `reusable`, or the next file would be charged for its garbage. */
export type ParserReply = Outcome & { reusable?: boolean };

// V8's own limit leaves out buffers, which is where a compressed stream grows. A thread keeps watch, because a parse
// never yields. It also ends a parse whose API has died.
const WATCH = `
  const { limitBytes, parent } = require('node:worker_threads').workerData;
  setInterval(() => {
    if (process.memoryUsage.rss() > limitBytes || process.ppid !== parent) process.kill(process.pid, 'SIGKILL');
  }, 20);`;
const workerData = { limitBytes: Number(process.argv[2]) * 2 ** 20, parent: process.ppid };
new Worker(WATCH, { eval: true, workerData }).unref();

// Ctrl-C reaches the whole process group, and the API still finishes the uploads that it has begun.
process.on('SIGINT', () => {});
// PDF.js leaves promises rejected beside the one that reports a damaged file.
process.on('unhandledRejection', () => {});
process.on('message', async (upload: Upload) => {
  const outcome = await parseUpload(upload).then((parsed) => ({ parsed }), refuse);
  process.send?.({ ...outcome, reusable: process.memoryUsage.rss() < workerData.limitBytes / 3 } satisfies ParserReply);
});

function refuse(error: unknown): Outcome {
  if (error instanceof Problem) return { code: error.code, message: error.message };
  const cause = /call stack/.test(messageOf(error)) ? 'it is nested too deeply' : messageOf(error);
  return { code: 'unreadable_file', message: `The file could not be read: ${cause}.` };
}
