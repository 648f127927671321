#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { ApiError, ConnectionError } from '../client/index.ts';
import { checkCommand } from './commands/check.ts';
import { deliveriesCommands } from './commands/deliveries.ts';
import { devCommand } from './commands/dev.ts';
import { directoryCommands } from './commands/directory.ts';
import { docsCommands } from './commands/docs.ts';
import { initCommand } from './commands/init.ts';
import { keysCommands } from './commands/keys.ts';
import { messagesCommands } from './commands/messages.ts';
import { missionsCommands } from './commands/missions.ts';
import { holdsCommands } from './commands/retention.ts';
import { runCommand } from './commands/run.ts';
import { sampleCommands } from './commands/sample.ts';
import { serverCommands } from './commands/servers.ts';
import { waitsCommands } from './commands/waits.ts';
import { note } from './output.ts';

const { version, description } = createRequire(import.meta.url)('godwit/package.json');
const program = new Command('godwit').description(description).version(version).exitOverride();

for (const add of [
  initCommand,
  devCommand,
  runCommand,
  missionsCommands,
  waitsCommands,
  messagesCommands,
  deliveriesCommands,
  holdsCommands,
  docsCommands,
  directoryCommands,
  keysCommands,
  sampleCommands,
  serverCommands,
  checkCommand,
]) {
  add(program);
}

// A reader such as `head` may leave before the output ends.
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
  process.exit(wrongUsage ? error.exitCode && 2 : 1);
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
