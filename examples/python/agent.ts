import { defineAgent, z } from 'godwit';

const Findings = z.object({ answer: z.string() });

export const researcher = defineAgent({
  name: 'researcher',
  version: '1',
  input: z.object({ question: z.string() }),
  tools: ['research'],
  run: (ctx, input) => ctx.invokeAsync('research', input, { schema: Findings, deadline: '4h' }),
});
