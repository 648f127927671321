import { trace } from '@opentelemetry/api';
import { z } from 'zod';
import { defineAgent, defineObservation, defineTool } from '../../agents/index.ts';

const grounding = defineObservation('grounding', z.object({ checked: z.number(), passed: z.number() }));

/** Instrumented, as a company's own code may be. */
export const inspect = defineTool({
  name: 'inspect',
  description: 'Says which trace it is in.',
  input: z.object({}),
  effect: 'read',
  run(_input, { traceparent }) {
    trace.getTracer('own').startSpan('own span').end();
    return traceparent;
  },
});

export const inspector = defineAgent({
  name: 'inspector',
  version: '1',
  input: z.object({}),
  tools: [inspect],
  run: (ctx) => ctx.invoke(inspect, {}),
});

export const keeper = defineAgent({
  name: 'keeper',
  version: '1',
  input: z.object({}),
  async run(ctx) {
    await ctx.commit('kept', 'an audited value');
    await ctx.commit('draft', 'SCRATCH-MARKER', { tier: 'scratch' });
    await ctx.commit('gated', 'SCRATCH-MARKER', { tier: 'scratch', gate: { from: ['role:finance'] } });
    await ctx.analytics.emit(grounding, { checked: 4, passed: 3 });
    return 'done';
  },
});
