// Handles new subjects from chat and the portal. It spawns a process detached, so it replies at once and the process reports its end.
import { type Context, defineAgent, Goal, type LoopResult, toolLoop, type z } from 'godwit';

const ASKS_FOR_TRANSFER =
  /\b(?:(?:transfer|move|relocate) me|(?:like|want|need|wish) (?:to (?:transfer|move|relocate) (?:to|from)|a (?:site )?transfer))\b/i;

export const desk = defineAgent({
  name: 'desk',
  version: '1',
  description: 'Starts the process that a message asks for, or answers it from the documents.',
  input: Goal,
  instructions:
    'You are the front desk of Kestrel Freight. Answer questions with inquiry. Start a process only when you are ' +
    'asked to, and never one that is already open. Say in a sentence what you started.',
  agents: [
    'inquiry',
    { name: 'site-transfer', detached: true },
    { name: 'leave-correction', detached: true },
    { name: 'purchase', detached: true },
  ],
  init: toolLoop.init,
  step: async (ctx, state, input) =>
    ctx.agent.models.includes('default') ? toolLoop.step(ctx, state, input) : { result: await byWording(ctx, input) },
});

/** Without a model, recognizes a transfer request by its wording, and treats anything else as a question. */
async function byWording(ctx: Context, { goal: text, files = [] }: z.infer<typeof Goal>): Promise<LoopResult> {
  if (files.length > 0) return { answer: 'I cannot read files, since no model is configured. Ask again without them.' };
  if (!ASKS_FOR_TRANSFER.test(text)) return ctx.spawn<LoopResult>('inquiry', { question: text });
  await ctx.spawn('site-transfer', { site: text });
  return { answer: 'I have started your site transfer, and will tell you how it ends.' };
}
