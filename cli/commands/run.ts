import type { Command } from 'commander';
import type { Client, Submission } from '../../client/index.ts';
import type { Budget } from '../../domain/budget/budget.ts';
import { refsIn } from '../../runtime/files.ts';
import { parseKeepingDigits } from '../../runtime/json.ts';
import { json, labels, repeated } from '../arguments.ts';
import { connect } from '../connect.ts';
import { describeOutcome } from '../describe.ts';
import { exitCodeOf, follow } from '../follow.ts';
import { command, note, type OutputOptions, print } from '../output.ts';
import { toInput } from '../run-input.ts';
import { save } from '../transfer.ts';

interface RunOptions extends OutputOptions {
  input?: unknown;
  file?: string[];
  save?: string;
  agentVersion?: string;
  key?: string;
  thread?: string;
  label?: Record<string, string>;
  budget?: Budget;
  constraints?: Submission['constraints'];
  idempotencyKey?: string;
  detach?: boolean;
  follow?: boolean;
}

export function runCommand(program: Command): void {
  command(program, 'run', 'submit a mission, show its steps and print its result')
    .argument('<agent>')
    .argument('[text...]', "a JSON object, or the text of the agent's one required field")
    .option('--input <json>', 'the whole input, as JSON or @FILE', json)
    .option('--file <path>', 'attach a file, as PATH or FIELD=PATH; may be repeated', repeated)
    .option('--save <folder>', "save the result's files there, never over another")
    .option('--agent-version <version>', 'another version than the current one')
    .option('--key <key>', 'a business key; if the agent has an open mission with it, that one is shown')
    .option('--thread <id>', 'the thread to run it on')
    .option('--label <key:value>', 'a label; may be repeated', labels)
    .option('--budget <json>', 'lower limits, such as {"toolCalls":10}', json)
    .option('--constraints <json>', 'such as {"timeLimit":"30s"}', json)
    .option('--idempotency-key <key>', 'running again with this key gives the same mission')
    .option('--detach', 'print the id and return at once')
    .option('--follow', 'stay while the mission waits or is blocked')
    .addHelpText('after', '\nExit code: 0 completed, 1 failed, 2 wrong usage, 3 waiting or blocked.')
    .action(async (agent: string, words: string[], options: RunOptions, self: Command) => {
      if (words.length > 0 && options.input !== undefined) self.error('error: give text or --input, not both');
      if (options.detach && options.save)
        self.error('error: --save needs the result, which --detach does not wait for');
      const text = words.join(' ');
      const given = /^\s*\{\s*["}]/.test(text) ? parseInput(text, self) : options.input;
      const client = await connect();
      const { agentVersion: version, thread: threadId, label, budget, constraints, idempotencyKey } = options;
      const input = await toInput(client, agent, version, {
        json: given,
        text: given === undefined && words.length > 0 ? text : undefined,
        files: options.file ?? [],
      });
      const submitted = await client.missions.submit(
        { agent, input, version, key: options.key, threadId, labels: label, budget, constraints },
        { idempotencyKey },
      );
      const { existing } = submitted;
      if (existing) note(`Mission ${submitted.id} is already open with this key. Your input was not used.`);
      if (options.detach) return print(options, submitted, () => submitted.id);

      const mission = await follow(client, submitted.id, { quiet: options.json, toEnd: options.follow });
      print(options, { existing, ...mission }, () => describeOutcome(mission));
      process.exitCode = exitCodeOf(mission);
      if (options.save) await saveResult(client, mission.result, options.save);
    });
}

async function saveResult(client: Client, result: unknown, folder: string): Promise<void> {
  const files = refsIn(result);
  if (files.length === 0) note('There is no file to save.');
  for (const { $file } of files) note(`Saved ${await save(client, $file, folder)}`);
}

function parseInput(text: string, self: Command): unknown {
  try {
    return parseKeepingDigits(text);
  } catch (error) {
    return self.error(`error: the input is not valid JSON: ${(error as Error).message}`);
  }
}
