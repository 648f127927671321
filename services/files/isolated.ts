// The process that `isolate` starts for one job.
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../domain/failure.ts';
import { Problem } from '../../domain/problem.ts';
import type { Job, Reply } from './isolate.ts';

/** On a thread, because the job may never yield. It also ends a job whose parent has died. */
const WATCHDOG = `
  const { workerData: { maxBytes, parent } } = require('node:worker_threads');
  setInterval(() => {
    if (process.memoryUsage.rss() > maxBytes || process.ppid !== parent) process.kill(process.pid, 'SIGKILL');
  }, 20);`;

async function work({ module, name, input, memoryMiB }: Job): Promise<Reply> {
  new Worker(WATCHDOG, { eval: true, workerData: { maxBytes: memoryMiB * 2 ** 20, parent: process.ppid } });
  try {
    return { result: await (await import(module))[name](input) };
  } catch (error) {
    const { code, errors } = error instanceof Problem ? error : { code: undefined, errors: undefined };
    return { code, errors, message: messageOf(error) };
  }
}

// Ctrl-C reaches the whole process group, and the API still finishes the requests that it has begun.
process.on('SIGINT', () => {});
process.once('message', async (job: Job) => process.send?.(await work(job)));
