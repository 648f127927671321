import { blameAgent } from '../agents/runner/blame.ts';
import type { Log } from '../services/log.ts';

/**
 * Keeps a stray error in users' code from ending the process. One from an agent fails that agent's mission. Going on
 * after the others is safe because a worker's memory is only a copy of the ledger.
 */
export function containStrayErrors(log: Log): void {
  const contain = (error: unknown) => {
    if (!blameAgent(error)) log.error({ err: error }, 'an error escaped, probably from a tool');
  };
  process.on('unhandledRejection', contain);
  process.on('uncaughtException', contain);
}
