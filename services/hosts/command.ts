import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { clip } from '../../domain/base/text.ts';
import { MAX_MESSAGE_BYTES } from '../../domain/hosts/protocol.ts';
import { readLines } from '../lines.ts';
import type { Pipe } from './channel.ts';

export interface HostCommand {
  command: string;
  args?: string[];
  env?: Record<string, string>;
  cwd: string;
}

/** All that a host inherits. The worker's keys and database stay with the worker. */
const INHERITED = /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+|VIRTUAL_ENV|PYTHONPATH|SSL_CERT_(FILE|DIR))$/;
/** Without a fixed seed, Python orders a set of strings differently in each process, and a prompt made from one diverges. */
const DEFAULTS = { PYTHONHASHSEED: '0', PYTHONUNBUFFERED: '1' };

const MAX_LINE_CHARS = 2000;
const MAX_TAIL_CHARS = 3000;
const EXIT_GRACE_MS = 2000;

/** Starts a host that speaks on its standard input and output. `print` gets each line that it prints, redacted. */
export function startCommand(
  { command, args = [], env, cwd }: HostCommand,
  redact: (text: string) => string,
  onPrint: (line: string) => void,
): Pipe {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  // In a process group of its own: Ctrl-C must not end it before the worker has drained, and a launcher's child ends with it.
  const child = spawn(command, args, { cwd, env: { ...inherited, ...DEFAULTS, ...env }, detached: true });
  let tail = '';
  function print(text: string) {
    const line = clip(redact(text), MAX_LINE_CHARS);
    tail = `${tail}\n${line}`.slice(-MAX_TAIL_CHARS);
    onPrint(line);
  }
  readLines(child.stderr, MAX_MESSAGE_BYTES, print, () => {});
  child.stdin.on('error', () => {});

  const drained = new Promise((resolve) => child.once('close', resolve));
  const exited = new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(`${command} could not be started in ${cwd}: ${error.message}`));
    child.once('exit', (code, signal) => resolve(signal ? `${signal} ended it.` : `it exited with ${code}.`));
  });
  function killGroup() {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group is empty.
    }
  }
  const grace = () => sleep(EXIT_GRACE_MS, undefined, { ref: false });
  const ended = exited.then(async (how) => {
    killGroup();
    // Its last lines say why. A process that left the group may hold the pipes open.
    await Promise.race([drained, grace()]);
    return how + tail;
  });

  return {
    input: child.stdout,
    output: child.stdin,
    ended,
    print,
    async close() {
      child.stdin.end();
      if (!(await Promise.race([exited, grace()]))) killGroup();
      await ended;
      for (const pipe of child.stdio) pipe?.destroy();
    },
  };
}
