import { declareBothWays } from '../support/model.js';

export const MODEL_KEY = 'model-key-marker';
export const TOOL_KEY = 'tool-key-marker';

/** A clerk on the tool loop, whose refunds need approval, and a lead that can start one. */
export function office(model, world, more = {}) {
  const tool = (name, rules) => ({
    description: `Does a ${name}.`,
    input: { type: 'object' },
    http: { url: `${world.url}/${name}`, headers: { authorization: `Bearer ${TOOL_KEY}` } },
    retry: { attempts: 2, backoff: '1ms' },
    ...rules,
  });
  const price = { input: 2.5, output: 10 };
  return {
    models: { default: { ...model.settings(), apiKey: MODEL_KEY, price, retry: { backoff: '1ms' } } },
    tools: {
      lookup: tool('lookup', { effect: 'read' }),
      refund: tool('refund', { effect: 'idempotent', approval: { from: ['role:finance'] } }),
    },
    agents: {
      ...declareBothWays({ clerk: { tools: ['lookup', 'refund'] } }),
      lead: { instructions: 'Hand it on.', agents: ['clerk-stepwise'] },
    },
    ...more,
  };
}

/** By series. */
export async function scrape(stack) {
  const lines = (await (await stack.fetch('/metrics', { key: null })).text()).trim().split('\n');
  const samples = lines.filter((line) => !line.startsWith('#')).map((line) => /^(.*) (\S+)$/.exec(line));
  return Object.fromEntries(samples.map(([, series, value]) => [series, Number(value)]));
}

export const named = (spans, name) => spans.find((span) => span.name === name);
