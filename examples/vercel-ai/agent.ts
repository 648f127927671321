import { createOpenAI } from '@ai-sdk/openai';
import { generateText, jsonSchema, stepCountIs, tool } from 'ai';
import { defineAgent, z } from 'godwit';

export const support = defineAgent({
  name: 'vercel-support',
  version: '1',
  execution: 'blackbox',
  input: z.object({ request: z.string() }),
  tools: ['find_order', 'refund'],
  async run(ctx, { request }) {
    const openai = createOpenAI({ fetch: ctx.fetch }); // Godwit
    const tools = Object.values(ctx.tools).map(({ name, description, schema, call }) => [
      name,
      tool({ description, inputSchema: jsonSchema(schema), execute: call }), // Godwit
    ]);

    const { text } = await generateText({
      model: openai.chat('gpt-4.1-mini'),
      system: 'You help with orders. Look an order up before you refund it.',
      prompt: request,
      tools: Object.fromEntries(tools),
      stopWhen: stepCountIs(10),
    });
    return { answer: text };
  },
});
