// `runAgent` for tests in a host's language. The test's process is the host, and drives its missions over the same channel.

import type { Readable, Writable } from 'node:stream';
import { z } from 'zod';
import type { Engine } from '../../activities/engine.ts';
import { isAgent } from '../../agents/agent.ts';
import { hostedDefinitions } from '../../agents/hosted/definitions.ts';
import { resultOf } from '../../agents/hosted/outcome.ts';
import { checked } from '../../agents/runner/primitives.ts';
import { Channel } from '../../services/hosts/channel.ts';
import { Connection } from '../../services/hosts/connection.ts';
import { linkOf } from '../hosts.ts';
import { readConfig } from './config.ts';
import type { TestMission } from './mission.ts';
import { startPglite } from './pglite.ts';
import type { RunOptions } from './run-agent.ts';
import { testFile } from './test-file.ts';

const HOST = 'test';
const ACTIONS = [
  'approve',
  'reject',
  'answer',
  'sendEvent',
  'sendMessage',
  'callBack',
  'cancel',
  'fastForward',
] as const;

const Start = z.object({
  test: z.int(),
  agent: z.string(),
  version: z.string().optional(),
  input: z.unknown(),
  replaced: z.array(z.string()),
  options: z.custom<RunOptions>(),
});
const Act = z.object({ test: z.int(), action: z.enum([...ACTIONS, 'readFile']), args: z.array(z.unknown()) });
const NewFile = z.object({ name: z.string(), type: z.string(), data: z.base64() });

/** Resolves once the host has gone. */
export async function serveTests(input: Readable, output: Writable): Promise<void> {
  const loading = Promise.all([startPglite(), import('./start.ts')]);
  const ended = new Promise<string>((resolve) => input.once('end', () => resolve('the tests have ended.')));
  const channel = new Channel(HOST, { input, output, ended, print() {}, async close() {} });
  const connection = new Connection(channel);
  const missions = new Map<number, TestMission>();

  async function start({ test, agent: name, version, input, replaced, options }: z.infer<typeof Start>) {
    const [, { startMission }] = await loading;
    let engine: Engine;
    const { patience } = readConfig(options.config).engine;
    const link = linkOf({ name: HOST, session: async () => connection }, patience, () => engine);
    const definitions = hostedDefinitions(link, await connection.describe());
    const agent =
      (definitions as unknown[]).filter(isAgent).find((each) => each.name === name && each.version === version) ?? name;
    const replacement = (tool: string) => (input: unknown) =>
      channel.request('test.tool', { test, tool, input }).then(resultOf);
    const tools = Object.fromEntries(replaced.map((tool) => [tool, replacement(tool)]));
    const mission = await startMission(agent, input, { ...options, definitions, tools }, (made) => {
      engine = made;
    });
    missions.set(test, mission);
    return mission;
  }

  async function act({ test, action, args }: z.infer<typeof Act>) {
    const mission = missions.get(test);
    if (!mission) throw new Error('There is no such mission.');
    const outcome = await Reflect.apply(mission[action], mission, args);
    return Buffer.isBuffer(outcome) ? outcome.toString('base64') : outcome;
  }

  channel.onCall = (method, params) => {
    if (method === 'test.start') return start(checked(method, Start, params));
    if (method === 'test.act') return act(checked(method, Act, params));
    if (method !== 'test.file') return connection.receive(method, params);
    const { name, type, data } = checked(method, NewFile, params);
    return testFile({ name, type, content: Buffer.from(data, 'base64') });
  };
  await channel.closed;
}
