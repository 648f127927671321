import { setTimeout as sleep } from 'node:timers/promises';
import { createOpenAI } from '@ai-sdk/openai';
import { Annotation, Send, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { jsonSchema, stepCountIs, streamText, tool } from 'ai';
import { defineAgent, defineTool, z } from 'godwit';
import { startModelServer } from 'godwit/testing';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { EXECUTIONS, startStack } from '../support/stack.js';

const TOPICS = ['a', 'b', 'c'];
const MISSIONS = 3;

let seed = 1;
/** Up to 60 ms: sometimes within the time that the runner gives a framework to ask for more, and sometimes not. */
function jitter() {
  seed = (seed * 48271) % 2147483647;
  return sleep(seed % 60);
}

const noted = [];
const note = defineTool({
  name: 'note',
  description: 'Takes a note.',
  input: z.object({ text: z.string() }),
  approval: { from: 'role:editor', when: ({ text }) => text.endsWith('c') },
  run: ({ text }) => jitter().then(() => noted.push(text) && text),
});

const PROGRAMS = {
  async langgraph(ctx, id) {
    const configuration = { fetch: ctx.fetch, baseURL: `${model.url}/v1` };
    const chat = new ChatOpenAI({ model: 'scripted', apiKey: 'key', configuration });
    const State = Annotation.Root({ notes: Annotation({ reducer: (a, b) => [...a, ...b], default: () => [] }) });
    async function branch({ topic }) {
      await jitter();
      const { text } = await chat.invoke(await ctx.step(topic, () => `${id} ${topic}`));
      await jitter();
      return { notes: [await ctx.tools.note.call({ text })] };
    }
    const graph = new StateGraph(State)
      .addNode({ branch, gather: async ({ notes }) => ({ notes: [(await chat.invoke(notes.join())).text] }) })
      .addConditionalEdges(START, () => TOPICS.map((topic) => new Send('branch', { topic })))
      .addEdge('branch', 'gather');
    return (await graph.compile().invoke({ notes: [] })).notes.at(-1);
  },
  vercel(ctx, id) {
    const { schema, call } = ctx.tools.note;
    return streamText({
      model: createOpenAI({ fetch: ctx.fetch, baseURL: `${model.url}/v1`, apiKey: 'key' }).chat('scripted'),
      prompt: id,
      tools: { note: tool({ inputSchema: jsonSchema(schema), execute: (input) => jitter().then(() => call(input)) }) },
      stopWhen: stepCountIs(2),
    }).text;
  },
};

let model;
let stack;
beforeAll(async () => {
  model = await startModelServer(async ({ messages: [{ text }, ...rest], tools }) => {
    await jitter();
    if (tools.length === 0) return text;
    if (rest.length === 0)
      return { calls: TOPICS.map((topic) => ({ name: 'note', input: { text: `${text} ${topic}` } })) };
    return rest.flatMap((message) => (message.role === 'tool' ? message.text : [])).join();
  });
  const agents = Object.entries(PROGRAMS).flatMap(([name, program]) =>
    EXECUTIONS.map((execution) => {
      const run = (ctx) => program(ctx, ctx.mission.id);
      return defineAgent({ name: `${name}-${execution}`, version: '1', execution, input: z.any(), tools: [note], run });
    }),
  );
  stack = await startStack({ agents, config: { engine: { cachedRuns: 0 } } });
});
afterAll(() => Promise.all([stack?.stop(), model?.close()]));

describe.concurrent.each(EXECUTIONS)('replayed at every step (%s)', (execution) => {
  test.for([
    ['langgraph', 4],
    ['vercel', 2],
  ])('parallel branches of %s that start in any order never diverge', async ([name, modelCalls], { expect }) => {
    const editor = await stack.as('editor', ['editor']);
    async function runOne() {
      const mission = await stack.submit(`${name}-${execution}`);
      for await (const entry of stack.client.missions.events(mission.id)) {
        if (entry.kind !== 'wait.opened') continue;
        expect(entry.terms).toMatchObject({ kind: 'approval' });
        await editor.waits.decide(entry.waitId, { decision: 'approve' });
      }
      const notes = TOPICS.map((topic) => `${mission.id} ${topic}`);
      expect((await stack.settled(mission)).result.split(',').sort()).toEqual(notes);
      expect(noted.filter((text) => text.startsWith(mission.id)).sort()).toEqual(notes);
      expect(model.requests.filter(({ messages }) => messages[0].text.startsWith(mission.id))).toHaveLength(modelCalls);
    }
    await Promise.all(Array.from({ length: MISSIONS }, runOne));
  });
});
