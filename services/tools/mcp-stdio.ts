import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type JSONRPCMessage, parseJSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { toWire } from '../../domain/base/digits.ts';
import { messageOf, RetryableError } from '../../domain/base/failure.ts';
import { clip } from '../../domain/base/text.ts';
import { readLines } from '../lines.ts';
import type { Log } from '../log.ts';
import type { Redact } from './credentials.ts';
import { readMessage } from './mcp-results.ts';
import { negotiator, type Sessions } from './mcp-sessions.ts';

export interface Program {
  command: string;
  args?: string[];
  env?: Record<string, string>;
  cwd: string;
}

/** A longer line ends the child and all its calls, so this is well above any limit on a result. */
const MAX_LINE_BYTES = 128_000_000;
const MAX_STDERR_CHARS = 1000;
const EXIT_GRACE_MS = 2000;

/** One child process for all calls. If it dies, the next call restarts it. */
export function stdioSessions(program: Program, redact: Redact, log: Log): Sessions {
  const connect = negotiator();
  let child: ChildTransport | undefined;
  let session: ReturnType<typeof connect> | undefined;
  let stopped = false;

  async function start() {
    let stderrTail = '';
    function onStderr(text: string) {
      const line = clip(redact(text), MAX_STDERR_CHARS);
      stderrTail = `${stderrTail}\n${line}`.slice(-MAX_STDERR_CHARS);
      log.info({ line }, 'an MCP server wrote to standard error');
    }
    const forget = () => {
      session = undefined;
    };
    try {
      const client = await connect(() => {
        if (stopped) throw new RetryableError('The worker is stopping.');
        stderrTail = '';
        child = new ChildTransport(program, onStderr);
        return child;
      });
      client.onclose = forget;
      return client;
    } catch (error) {
      forget();
      throw new RetryableError(`${messageOf(error)}${stderrTail}`);
    }
  }

  return {
    async use(_access, work) {
      if (stopped) throw new RetryableError('The worker is stopping.');
      session ??= start();
      return work(await session);
    },
    async stop() {
      stopped = true;
      await child?.close();
    },
  };
}

/** The SDK's own transport parses each line itself, which rounds long integers. */
class ChildTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #spawned: Promise<unknown>;
  readonly #closed: Promise<void>;

  constructor({ command, args = [], env, cwd }: Program, onStderr: (line: string) => void) {
    const child = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env } });
    this.#child = child;
    this.#spawned = once(child, 'spawn');
    this.#closed = new Promise((resolve) => child.once('close', () => resolve(this.onclose?.())));
    for (const source of [child, child.stdin]) source.on('error', (error) => this.onerror?.(error));
    this.#readLines(child.stderr, onStderr);
    this.#readLines(child.stdout, (line) => {
      try {
        this.onmessage?.(parseJSONRPCMessage(readMessage(line)));
      } catch (error) {
        // Servers print banners and logs between their messages.
        this.onerror?.(error as Error);
      }
    });
  }

  async start(): Promise<void> {
    await this.#spawned;
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin.write(`${toWire(JSON.stringify(message))}\n`);
  }

  /** Asks the child to end, more firmly each time. */
  async close(): Promise<void> {
    const child = this.#child;
    for (const ask of [() => child.stdin.end(), () => child.kill('SIGTERM'), () => child.kill('SIGKILL')]) {
      ask();
      if (await Promise.race([this.#closed.then(() => true), sleep(EXIT_GRACE_MS, false, { ref: false })])) return;
    }
    // A process that the child started still holds the pipes.
    for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
  }

  #readLines(pipe: Readable, onLine: (line: string) => void): void {
    readLines(pipe, MAX_LINE_BYTES, onLine, () => void this.close());
  }
}
