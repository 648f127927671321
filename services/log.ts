import { type Logger, pino } from 'pino';

export type Log = Logger;

/** JSON lines on standard error, which leaves standard output to a command's result. */
export function createLog(level: string): Log {
  return pino({ level, formatters: { level: (label) => ({ level: label }) } }, process.stderr);
}
