import { randomBytes } from 'node:crypto';
import { defineAgent, defineTool, z } from 'godwit';

const RESULT = randomBytes(1024).toString('hex');

export const working = ['idempotent', 'unsafe'].map((effect) =>
  defineTool({ name: effect, effect, description: 'Works.', input: z.object({ step: z.number() }), run: () => RESULT }),
);

export const reporting = Object.entries({ report: undefined, gated: { from: 'role:finance' } }).map(
  ([name, approval]) =>
    defineTool({
      ...{ name, approval, effect: 'idempotent', description: 'Says which process runs it.' },
      input: z.object({ url: z.string() }),
      run: async ({ url }) => (await fetch(url, { method: 'POST', body: String(process.pid) })).text(),
    }),
);

const fragile = defineTool({
  ...{ name: 'fragile', effect: 'idempotent', description: 'Blocks its mission at the first failure.' },
  retry: { attempts: 1 },
  input: z.object({ url: z.string() }),
  async run({ url }) {
    const reply = await fetch(url, { method: 'POST', body: '{}' });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    return reply.text();
  },
});

/** `model` gives each turn a conversation of its own, as the peers do. In `conversation` the transcript grows. */
function take(ctx, { kind, url }, step) {
  if (kind !== 'model' && kind !== 'conversation') return ctx.invoke(kind, { step, url });
  return ctx.turn({ prompt: 'Go on.', conversation: kind === 'model' ? `c${step}` : 'main' }).then(({ text }) => text);
}

/** Each is named for its execution, takes `steps` steps of one kind, and returns how many characters they gave. */
export const agents = ['stepwise', 'blackbox'].map((execution) =>
  defineAgent({
    ...{ name: execution, version: '1', execution, tools: [...working, ...reporting, fragile] },
    budget: { toolCalls: 1e6, modelCalls: 1e6, inputTokens: 1e9, outputTokens: 1e9 },
    input: z.object({ kind: z.string(), steps: z.number(), url: z.string().optional() }),
    async run(ctx, input) {
      let chars = 0;
      for (let step = 0; step < input.steps; step++) chars += (await take(ctx, input, step)).length;
      return chars;
    },
  }),
);
