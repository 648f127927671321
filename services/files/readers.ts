import { type ChildProcess, fork } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import pLimit from 'p-limit';
import { toMs } from '../../domain/base/duration.ts';
import { Problem, type ProblemCode } from '../../domain/base/problem.ts';
import { inPackage } from '../package.ts';
import type { ReaderMessage, ReaderReply } from './reader-process.ts';

export interface ReaderSettings {
  /** A module under dist/. `name` is its exported function that reads one file. */
  module: string;
  name: string;
  /** What an error calls the work, and its code when a limit is exceeded. By default it is reading a file. */
  work?: { name: string; overLimit: ProblemCode };
  timeout: string;
  memoryMiB: number;
  /** Hints appended to the error when each limit is exceeded. */
  advice: { time: string; memory: string };
}

const DIST = inPackage('dist');
/** With two, one slow file does not hold up the others. Each may use the whole memory limit. */
export const PROCESSES = 2;
const IDLE_MS = 10_000;
/** For a process to start and load its module. That depends on the machine's load, so `timeout` begins after it. */
const START_MS = 60_000;
const READING = { name: 'Reading the file', overLimit: 'too_large' } as const;

/** Reads files and webhooks in child processes, which can be killed at a time or memory limit without harming the API. */
export class Readers<File extends object, Result> {
  readonly #settings: ReaderSettings;
  readonly #limit = pLimit(PROCESSES);
  readonly #idle = new Map<ChildProcess, NodeJS.Timeout>();

  constructor(settings: ReaderSettings) {
    this.#settings = settings;
  }

  /** A `Problem` thrown in the child is rethrown here. */
  read(file: File, timeout = this.#settings.timeout): Promise<Result> {
    return this.#limit(async () => {
      const child = this.#take();
      const reply = await this.#ask(child, file, timeout);
      if (reply.reusable) this.#keep(child);
      else child.kill('SIGKILL');
      if ('result' in reply) return reply.result as Result;
      throw new Problem(reply.code, reply.message, reply.errors);
    });
  }

  /** Ends the processes that are waiting for work. */
  stop(): void {
    for (const child of this.#idle.keys()) this.#retire(child);
  }

  #ask(child: ChildProcess, file: File, timeout: string): Promise<ReaderReply> {
    const { memoryMiB, advice, work = READING } = this.#settings;
    return new Promise((resolve) => {
      function settle(reply: ReaderReply) {
        clearTimeout(timer);
        child.off('message', heard).off('close', ended);
        resolve(reply);
      }
      function ended(_code: unknown, signal?: NodeJS.Signals | null) {
        if (signal === 'SIGKILL' || signal === 'SIGABRT') over(`${memoryMiB} MiB (${advice.memory})`);
        else stopped();
      }
      function heard(message: ReaderMessage) {
        if (message !== 'begun') return settle(message);
        clearTimeout(timer);
        timer = setTimeout(over, toMs(timeout), `${timeout} (${advice.time})`);
      }
      const over = (limit: string) => settle({ code: work.overLimit, message: `${work.name} took over ${limit}.` });
      const stopped = () =>
        settle({ code: 'unavailable', message: `${work.name} failed: its process stopped. Try again.` });
      let timer = setTimeout(stopped, START_MS);
      child.on('message', heard).once('close', ended).send(file);
    });
  }

  #take(): ChildProcess {
    const [waiting] = this.#idle.keys();
    if (waiting) {
      this.#forget(waiting);
      return waiting;
    }
    const { module, name, memoryMiB } = this.#settings;
    // The child gets an empty environment, since ours holds secrets.
    const child = fork(
      join(DIST, 'services/files/reader-process.js'),
      [pathToFileURL(join(DIST, module)).href, name, String(memoryMiB)],
      {
        env: {},
        execArgv: [`--max-old-space-size=${Math.round(memoryMiB * 0.75)}`],
        serialization: 'advanced',
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      },
    );
    // A failure to start or to send is followed by `close`.
    child.on('error', () => {}).on('exit', () => this.#forget(child));
    child.unref();
    child.channel?.unref();
    return child;
  }

  #keep(child: ChildProcess): void {
    this.#idle.set(child, setTimeout(() => this.#retire(child), IDLE_MS).unref());
  }

  #retire(child: ChildProcess): void {
    this.#forget(child);
    child.kill('SIGKILL');
  }

  #forget(child: ChildProcess): void {
    clearTimeout(this.#idle.get(child));
    this.#idle.delete(child);
  }
}
