import type { Command } from 'commander';
import type { Client, Mission } from '../../client/index.ts';
import { json, jsonOrText, labels } from '../arguments.ts';
import { connect } from '../connect.ts';
import { describeOutcome } from '../describe.ts';
import { command, type OutputOptions, print } from '../output.ts';

interface Options extends OutputOptions {
  reason?: string;
  abort?: boolean;
  to?: string;
  restart?: boolean;
  seq?: number;
  input?: unknown;
  key?: boolean;
}

/** How long a command waits for the mission to settle before it shows the outcome. */
const SETTLE_SECONDS = 30;

export function controlCommands(missions: Command): void {
  const control = (usage: string, description: string) =>
    command(missions, usage, description).option('--reason <text>', 'recorded with your name');

  control('pause <id>', 'start no more steps of a mission or its children').action((id: string, options: Options) =>
    show(options, (client) => client.pause(id, { reason: options.reason })),
  );

  control('resume <id>', 'let a paused mission go on').action((id: string, options: Options) =>
    show(options, (client) => client.resume(id, { reason: options.reason })),
  );

  control('cancel <id>', 'stop a mission and its children, and undo what can be undone')
    .option('--abort', 'also interrupt the calls in flight')
    .action((id: string, { reason, abort, ...options }: Options) =>
      show(options, (client) => client.cancel(id, { reason, abort })),
    );

  control('correct <id> <fact>', 'change a fact of a planner mission, and redo what rested on it')
    .argument('<value>', 'text, JSON or @FILE', jsonOrText)
    .action((id: string, fact: string, value: unknown, { reason, ...options }: Options) =>
      show(options, (client) => client.correct(id, { fact, value, reason })),
    );

  control(
    'migrate <id>',
    'move a mission to the models and settings now deployed, or a durable-mode one to another version',
  )
    .option('--to <version>', 'default: the current one')
    .option('--restart', 'undo the step in progress and begin it again')
    .action((id: string, { to: version, restart, reason, ...options }: Options) =>
      show(options, (client) => client.migrate(id, { version, restart, reason })),
    );

  command(missions, 'label <id>', 'add labels to an open mission')
    .argument('<key:value...>', 'a label that it has cannot be changed', labels)
    .action(async (id: string, added: Record<string, string>, options: OutputOptions) => {
      const mission = await (await connect()).missions.label(id, { labels: added });
      print(options, mission, () =>
        Object.entries(mission.labels)
          .map((label) => label.join(':'))
          .join('\n'),
      );
    });

  control('fork <id>', 'start a new mission that reuses the steps of this one')
    .option('--seq <position>', 'the last entry to reuse; default: all, or all before the step that failed', json)
    .option('--input <json>', 'another input, as JSON or @FILE', json)
    .option('--to <version>', "default: the original's")
    .option('--no-key', 'do not take the business key of a mission that has ended')
    .action((id: string, { seq, input, to: version, reason, key, ...options }: Options) =>
      show(options, (client) => client.fork(id, { seq, input, version, reason, keepKey: key ? undefined : false })),
    );
}

async function show(options: OutputOptions, act: (missions: Client['missions']) => Promise<Mission>): Promise<void> {
  const { missions } = await connect();
  const mission = await missions.get((await act(missions)).id, { wait: SETTLE_SECONDS });
  const heading = mission.status === 'completed' ? `Mission ${mission.id} is completed.\n` : '';
  print(options, mission, () => heading + describeOutcome(mission));
}
