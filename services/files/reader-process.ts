// The program that `Readers` starts. It answers each file with `begun`, and then one reply.
import { Worker } from 'node:worker_threads';

import { messageOf } from '../../domain/base/failure.ts';
import { type FieldError, Problem, type ProblemCode } from '../../domain/base/problem.ts';

type Outcome = { result: unknown } | { code: ProblemCode; message: string; errors?: FieldError[] };
/** A process is not `reusable` once its memory has grown, or its garbage would count against the next file's limit. */
export type ReaderReply = Outcome & { reusable?: boolean };
export type ReaderMessage = 'begun' | ReaderReply;

// V8's heap limit excludes buffers, which is where a zip bomb grows, so a watchdog checks the RSS. It is a thread,
// because a parse never yields. It also kills the process if the parent has died.
const WATCH = `
  const { limitBytes, parent } = require('node:worker_threads').workerData;
  setInterval(() => {
    if (process.memoryUsage.rss() > limitBytes || process.ppid !== parent) process.kill(process.pid, 'SIGKILL');
  }, 20);`;
const [module = '', name = '', memoryMiB] = process.argv.slice(2);
const workerData = { limitBytes: Number(memoryMiB) * 2 ** 20, parent: process.ppid };
new Worker(WATCH, { eval: true, workerData }).unref();

// Ignore Ctrl-C, which reaches the whole process group, so that the API can finish the uploads in progress.
process.on('SIGINT', () => {});
// On a damaged file, PDF.js leaves unhandled rejections besides the one that reports the damage.
process.on('unhandledRejection', () => {});
process.on('message', async (file) => {
  const outcome = await read(file).catch(refuse);
  process.send?.({ ...outcome, reusable: process.memoryUsage.rss() < workerData.limitBytes / 3 } satisfies ReaderReply);
});

async function read(file: unknown): Promise<Outcome> {
  const reader = await import(module);
  // Wait until it is sent, since the work may never yield.
  await new Promise((sent) => process.send?.('begun' satisfies ReaderMessage, undefined, undefined, sent));
  return { result: await reader[name](file) };
}

function refuse(error: unknown): Outcome {
  if (error instanceof Problem) return { code: error.code, message: error.message, errors: error.errors };
  const cause = /call stack/.test(messageOf(error)) ? 'it is nested too deeply' : messageOf(error);
  return { code: 'unreadable_file', message: `The file could not be read: ${cause}.` };
}
