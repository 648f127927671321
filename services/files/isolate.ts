import { fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type FieldError, Problem, type ProblemCode } from '../../domain/problem.ts';

export interface Job {
  /** A module under dist/, and its exported function. */
  module: string;
  name: string;
  input: unknown;
  timeoutMs: number;
  memoryMiB: number;
}

export type Reply = { result: unknown } | { code?: ProblemCode; message: string; errors?: FieldError[] };

const DIST = join(dirname(createRequire(import.meta.url).resolve('godwit/package.json')), 'dist');

let queue: Promise<unknown> = Promise.resolve();

/**
 * Reads an untrusted file in a process of its own, since a thread's limits do not cover buffers. Jobs take turns, so
 * that the memory limit holds for all of them together. A `Problem` comes back as it was thrown.
 */
export function isolate<Result>(job: Job): Promise<Result> {
  const turn = queue.then(() => run(job));
  queue = turn.catch(() => {});
  return turn as Promise<Result>;
}

function run(job: Job): Promise<unknown> {
  const { timeoutMs, memoryMiB } = job;
  const started = performance.now();
  const child = fork(join(DIST, 'services/files/isolated.js'), {
    execArgv: [`--max-old-space-size=${Math.round(memoryMiB * 0.75)}`],
    env: {},
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    timeout: timeoutMs,
    killSignal: 'SIGKILL',
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.once('message', (reply: Reply) => {
      child.kill('SIGKILL');
      if ('result' in reply) resolve(reply.result);
      else reject(reply.code ? new Problem(reply.code, reply.message, reply.errors) : new Error(reply.message));
    });
    child.once('close', (code, signal) => {
      if (!signal) return reject(new Error(`The file reader exited with code ${code}.`));
      const need = performance.now() - started >= timeoutMs ? `${timeoutMs / 1000} s` : `${memoryMiB} MiB of memory`;
      reject(new Problem('too_large', `The file takes more than ${need} to read. Split it, or save it as CSV.`));
    });
    child.send({ ...job, module: pathToFileURL(join(DIST, job.module)).href });
  });
}
