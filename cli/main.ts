#!/usr/bin/env node
import { CommanderError } from 'commander';
import { ApiError, ConnectionError } from '../client/index.ts';
import { note } from './output.ts';
import { program } from './program.ts';

// A reader such as `head` may close the pipe before the output ends.
process.stdout.on('error', (error) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  const wrongUsage = error instanceof CommanderError;
  if (!wrongUsage) note(`godwit: ${explain(error)}`);
  if (error instanceof ConnectionError) note('Start Godwit with "godwit dev", or check GODWIT_URL.');
  if (error instanceof ApiError && error.status === 401) note('Check GODWIT_KEY.');
  process.exit(wrongUsage ? error.exitCode && 2 : (process.exitCode ?? 1));
}

function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error ? `${error.message} (${rootCause(error.cause)})` : error.message || error.name;
}

/** A host with several addresses fails with one error for each, and no message of its own. */
function rootCause(error: Error): string {
  const cause = error instanceof AggregateError ? error.errors[0] : error.cause;
  return cause instanceof Error ? rootCause(cause) : error.message;
}
