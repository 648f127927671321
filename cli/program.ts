import { Command } from 'commander';
import { PACKAGE } from '../runtime/package.ts';
import { auditCommand } from './commands/audit.ts';
import { batchCommands } from './commands/batch.ts';
import { capsCommands } from './commands/caps.ts';
import { casesCommands } from './commands/cases.ts';
import { channelsCommands } from './commands/channels.ts';
import { checkCommand } from './commands/check.ts';
import { delegationsCommands } from './commands/delegations.ts';
import { deliveriesCommands } from './commands/deliveries.ts';
import { devCommand } from './commands/dev.ts';
import { directoryCommands } from './commands/directory.ts';
import { docsCommands } from './commands/docs.ts';
import { doctorCommand } from './commands/doctor.ts';
import { evalCommands } from './commands/eval.ts';
import { eventsCommands } from './commands/events.ts';
import { filesCommands } from './commands/files.ts';
import { initCommand } from './commands/init.ts';
import { keysCommands } from './commands/keys.ts';
import { messagesCommands } from './commands/messages.ts';
import { missionsCommands } from './commands/missions.ts';
import { holdsCommands } from './commands/retention.ts';
import { runCommand } from './commands/run.ts';
import { sampleCommands } from './commands/sample.ts';
import { schedulesCommands } from './commands/schedules.ts';
import { serverCommands } from './commands/servers.ts';
import { testEngineCommand } from './commands/test-engine.ts';
import { threadsCommands } from './commands/threads.ts';
import { triggersCommands } from './commands/triggers.ts';
import { waitsCommands } from './commands/waits.ts';

const { version, description } = PACKAGE;
export const program = new Command('godwit').description(description).version(version).exitOverride();

for (const add of [
  initCommand,
  devCommand,
  runCommand,
  missionsCommands,
  batchCommands,
  waitsCommands,
  delegationsCommands,
  eventsCommands,
  triggersCommands,
  channelsCommands,
  threadsCommands,
  messagesCommands,
  filesCommands,
  schedulesCommands,
  deliveriesCommands,
  capsCommands,
  holdsCommands,
  docsCommands,
  directoryCommands,
  keysCommands,
  auditCommand,
  sampleCommands,
  serverCommands,
  checkCommand,
  casesCommands,
  evalCommands,
  doctorCommand,
  testEngineCommand,
]) {
  add(program);
}
