import { randomBytes } from 'node:crypto';
import { defineTool, z } from 'godwit';
import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { calling, declareBothWays } from '../support/model.js';
import { EXECUTIONS, historyText, stackFor } from '../support/stack.js';

const [CONTEXT, ROUNDS, RESULT] = [800_000, 100, 5000];

const fetchMore = defineTool({
  name: 'more',
  description: 'Returns 5 KB.',
  effect: 'read',
  input: z.object({}),
  run: () => randomBytes(RESULT / 2).toString('hex'),
});

test.for(EXECUTIONS)(
  'with an 800 KB context and 100 rounds, history a round stays flat, and values are stored once (%s)',
  async (execution, context) => {
    const model = await startModelServer(({ index }) => (index < ROUNDS ? calling('more', {}) : 'Done.'));
    context.onTestFinished(model.close);
    const budget = { modelCalls: 200, inputTokens: 100_000_000 };
    const config = {
      models: { default: model.settings() },
      agents: declareBothWays({ reader: { tools: ['more'], budget } }),
    };
    const stack = await stackFor(context, { agents: [fetchMore], config });
    const mission = await stack.run(`reader-${execution}`, { goal: 'x'.repeat(CONTEXT) });
    expect([mission.result, model.requests.at(-1).messages.length]).toEqual([{ answer: 'Done.' }, 2 * ROUNDS + 1]);

    const events = (await stack.histories(mission)).flatMap((history) => history.events);
    if (execution === 'stepwise') {
      const [early, late] = [events.slice(20, 320), events.slice(-320, -20)].map((part) => historyText(part).length);
      expect(late / early).toBeLessThan(1.05);
    } else expect(events.length).toBeLessThan(20);
    expect(Math.max(...events.map((event) => historyText(event).length))).toBeLessThan(3000);

    // The goal is the mission's input and the first turn's prompt.
    const [{ bytes }] = await stack.sql('select sum(length(body))::int as bytes from entries');
    expect(bytes).toBeLessThan(2 * CONTEXT + ROUNDS * (RESULT + 2000));
  },
);
