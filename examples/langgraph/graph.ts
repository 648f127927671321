import { readFile } from 'node:fs/promises';
import { SystemMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { Annotation, END, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import type { Context } from 'godwit';

const POLICY = new URL('./policy.md', import.meta.url);

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  policy: Annotation<string>,
  summary: Annotation<string>,
  mood: Annotation<string>,
  reply: Annotation<string>,
});

/** Three branches brief an agent, which works with tools, and a person has the last word on its reply. */
export function supportGraph(ctx: Context) {
  const model = new ChatOpenAI({ model: 'gpt-4.1-mini', configuration: { fetch: ctx.fetch } }); // Godwit
  const tools = Object.values(ctx.tools).map(({ call, ...about }) => tool(call, about)); // Godwit

  async function readPolicy() {
    return { policy: await ctx.step('policy', () => readFile(POLICY, 'utf8')) }; // Godwit
  }

  async function summarize({ messages }: typeof State.State) {
    const { text } = await model.invoke([new SystemMessage('Summarize the request in one line.'), ...messages]);
    return { summary: text };
  }

  async function readMood({ messages }: typeof State.State) {
    const { text } = await model.invoke([new SystemMessage("Name the customer's mood in one word."), ...messages]);
    return { mood: text };
  }

  async function agent({ messages, policy, summary, mood }: typeof State.State) {
    const today = (await ctx.now()).toISOString().slice(0, 10); // Godwit
    const briefing = `You help with orders. Today is ${today}.\nRequest: ${summary}\nMood: ${mood}\n\n${policy}`;
    return { messages: [await model.bindTools(tools).invoke([new SystemMessage(briefing), ...messages])] };
  }

  function review({ messages }: typeof State.State) {
    return { reply: interrupt<unknown, string>({ draft: messages.at(-1)?.text }) };
  }

  return new StateGraph(State)
    .addNode({ readPolicy, summarize, readMood, agent, tools: new ToolNode(tools), review })
    .addEdge(START, 'readPolicy')
    .addEdge(START, 'summarize')
    .addEdge(START, 'readMood')
    .addEdge(['readPolicy', 'summarize', 'readMood'], 'agent')
    .addConditionalEdges('agent', toolsCondition, { tools: 'tools', [END]: 'review' })
    .addEdge('tools', 'agent')
    .addEdge('review', END)
    .compile({ checkpointer: new MemorySaver() });
}
