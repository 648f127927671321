import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import type { DocumentSettings, Upload } from '../../domain/document.ts';
import { toMs } from '../../domain/duration.ts';
import { Problem } from '../../domain/problem.ts';
import type { ParsedDocument } from './parse.ts';
import type { ParserReply } from './parser-process.ts';

const ROOT = dirname(createRequire(import.meta.url).resolve('godwit/package.json'));
const PROGRAM = join(ROOT, 'dist/services/docsvc/parser-process.js');
/** With two, one slow file does not hold up the others. Each may use the whole memory limit. */
const PROCESSES = 2;
const IDLE_MS = 10_000;

/** Parses files in processes of their own, which can be killed at a limit of time or memory with no harm to the API. */
export class Parsers {
  readonly #settings: DocumentSettings;
  readonly #inTurn = pLimit(PROCESSES);
  readonly #idle = new Map<ChildProcess, NodeJS.Timeout>();

  constructor(settings: DocumentSettings) {
    this.#settings = settings;
  }

  parse(upload: Upload): Promise<ParsedDocument> {
    return this.#inTurn(async () => {
      const child = this.#take();
      const reply = await this.#ask(child, upload);
      if (reply.reusable) this.#keep(child);
      else child.kill('SIGKILL');
      if ('parsed' in reply) return reply.parsed;
      throw new Problem(reply.code, reply.message);
    });
  }

  /** Ends the processes that are waiting for work. */
  stop(): void {
    for (const child of this.#idle.keys()) this.#retire(child);
  }

  #ask(child: ChildProcess, upload: Upload): Promise<ParserReply> {
    const { parseTimeout, parseMemoryMiB } = this.#settings;
    return new Promise((resolve) => {
      function settle(reply: ParserReply) {
        clearTimeout(timer);
        child.off('close', ended);
        resolve(reply);
      }
      function ended(_code: unknown, signal?: NodeJS.Signals | null) {
        if (signal === 'SIGKILL' || signal === 'SIGABRT') over(`${parseMemoryMiB} MiB (documents.parseMemoryMiB)`);
        else settle({ code: 'unavailable', message: 'The process that reads files stopped. Try again.' });
      }
      const over = (limit: string) => settle({ code: 'too_large', message: `Reading the file took over ${limit}.` });
      const timer = setTimeout(over, toMs(parseTimeout), `${parseTimeout} (documents.parseTimeout)`);
      child.once('message', settle).once('close', ended).send(upload);
    });
  }

  #take(): ChildProcess {
    const [waiting] = this.#idle.keys();
    if (waiting) {
      this.#forget(waiting);
      return waiting;
    }
    const { parseMemoryMiB } = this.#settings;
    // It gets none of the environment, which holds the secrets.
    const child = fork(PROGRAM, [String(parseMemoryMiB)], {
      env: {},
      execArgv: [`--max-old-space-size=${Math.round(parseMemoryMiB * 0.75)}`],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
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
