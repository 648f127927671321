import type { Command } from 'commander';
import type { Client, Submission } from '../../client/index.ts';
import type { Budget } from '../../domain/budget/budget.ts';
import { parseKeepingDigits } from '../../runtime/json.ts';
import { json, labels } from '../arguments.ts';
import { connect } from '../connect.ts';
import { describeOutcome } from '../describe.ts';
import { exitCodeOf, follow } from '../follow.ts';
import { command, note, type OutputOptions, print } from '../output.ts';

interface RunOptions extends OutputOptions {
  input?: unknown;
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
      const text = words.join(' ');
      const given = /^\s*\{\s*["}]/.test(text) ? parseInput(text, self) : options.input;
      const client = await connect();
      const { agentVersion: version, thread: threadId, label, budget, constraints, idempotencyKey } = options;
      const input = given === undefined && words.length > 0 ? await toInput(client, agent, version, text) : given;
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
    });
}

function parseInput(text: string, self: Command): unknown {
  try {
    return parseKeepingDigits(text);
  } catch (error) {
    return self.error(`error: the input is not valid JSON: ${(error as Error).message}`);
  }
}

async function toInput(client: Client, name: string, version: string | undefined, text: string): Promise<unknown> {
  const { items } = await client.agents.list();
  const schema = items.find(
    (agent) => agent.name === name && (version ? agent.version === version : agent.current),
  )?.inputSchema;
  // Without a schema the agent is unknown or forbidden. Submit anyway, since the API's error is clearer.
  if (!schema || schema.type === 'string') return text;
  const required = (schema.required ?? []) as string[];
  if (required.length === 1) return Object.fromEntries(required.map((field) => [field, text]));
  throw new Error(
    `${name} does not take plain text. Give its input as JSON, to this schema: ${JSON.stringify(schema)}`,
  );
}
