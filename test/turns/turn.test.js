import { defineTool, z } from 'godwit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bothWays } from '../fixtures/world-agents.ts';
import { calling, declareBothWays, resultsIn, startSharedModel } from '../support/model.js';
import { EXECUTIONS, startStack } from '../support/stack.js';

const WINDOW = 6000;
const Verdict = z.object({ score: z.number().max(5), note: z.string().default('none') });

const page = defineTool({
  name: 'page',
  description: 'Returns a page of text.',
  effect: 'read',
  input: z.object({ n: z.number(), size: z.number() }),
  run: ({ n, size }) => `page ${n} `.padEnd(size, 'lorem ipsum '),
});

const agents = Object.entries({
  async chat(ctx, { goal }) {
    const first = ctx.turn(goal);
    await first;
    await ctx.turn({ prompt: goal, conversation: 'aside', instructions: 'Be terse.', maxOutputTokens: 50 });
    return [(await ctx.turn('And then?')).text, first.outcome, first.id];
  },
  judge: async (ctx, { goal }) => (await ctx.turn({ prompt: goal, output: Verdict })).output,
  ask: (ctx, { goal, ...options }) => ctx.turn({ prompt: goal, ...options }),
}).flatMap(([name, run]) => bothWays({ name, instructions: 'Be kind.', run }));

describe.each([
  ['on', 500],
  ['off', 0],
])('with the run cache %s', (_, cachedRuns) => {
  let model;
  let stack;
  beforeAll(async () => {
    model = await startSharedModel({ contextWindow: WINDOW });
    const settings = { ...model.settings('anthropic'), maxOutputTokens: 500 };
    const config = {
      engine: { cachedRuns },
      models: { default: settings, known: { ...settings, contextWindow: WINDOW } },
      agents: declareBothWays({ unknown: { tools: ['page'] }, known: { tools: ['page'], model: 'known' } }),
    };
    stack = await startStack({ agents: [...agents, page], config });
  });
  afterAll(() => Promise.all([stack.stop(), model.close()]));

  describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
    test('a turn sees its own conversation, and no other', async () => {
      const { goal, requests } = model.script(['One.', 'Aside.', 'Two.']);
      expect((await stack.run(`chat-${execution}`, { goal })).result).toEqual(['Two.', 'succeeded', '0:turn:1']);
      expect(requests.map(({ messages }) => messages.map(({ text }) => text))).toEqual([
        [goal],
        [goal],
        [goal, 'One.', 'And then?'],
      ]);
      expect(requests.map(({ instructions, maxOutputTokens }) => [instructions, maxOutputTokens])).toEqual([
        ['Be kind.', 500],
        ['Be terse.', 50],
        ['Be kind.', 500],
      ]);
    });

    test('output is checked against its schema, and the model is told what to repair', async () => {
      const { goal, requests } = model.script(['Four, I think.', '{"score": 9}', 'Sorry:\n```json\n{"score": 4}\n```']);
      expect((await stack.run(`judge-${execution}`, { goal })).result).toEqual({ score: 4, note: 'none' });
      expect(requests[0].instructions).toContain('"maximum":5');
      expect(requests.slice(1).map(({ messages }) => messages.at(-1).text)).toEqual([
        expect.stringContaining('not JSON'),
        expect.stringContaining('score: '),
      ]);
    });

    test('repair is bounded', async () => {
      const { goal, requests } = model.script(() => '{"score": 9}');
      expect([(await stack.run(`judge-${execution}`, { goal })).error.code, requests.length]).toEqual([
        'invalid_output',
        3,
      ]);
    });

    test.for([
      ['a model that is not configured', { model: 'other' }, 'no_model'],
      ['a tool that is not its own', { tools: ['page'] }, 'unknown_tool'],
      [
        'a prompt that no compaction can shorten',
        { model: 'known', prompt: 'word '.repeat(WINDOW) },
        'context_overflow',
      ],
    ])('asking with %s is an error for the agent, and costs nothing', async ([, options, code]) => {
      expect(await stack.run(`ask-${execution}`, { goal: 'Hi', ...options })).toMatchObject({
        error: { code },
        usage: { modelCalls: 0 },
      });
    });

    test.for(['known', 'unknown'])(
      'a conversation that outgrows a window of %s size is compacted, and goes on',
      async (window) => {
        let pages = 0;
        const { goal, requests } = model.script((request) => {
          if (request.tools.length === 0) return `Read up to page ${pages - 1}.`;
          return pages < 12 ? { thinking: 'Hmm.', ...calling('page', { n: ++pages, size: 4000 }) } : 'Read them all.';
        });
        const mission = await stack.run(`${window}-${execution}`, { goal });
        expect(mission).toMatchObject({ result: { answer: 'Read them all.' }, usage: { toolCalls: 12 } });

        const summary = requests.findIndex(({ tools }) => tools.length === 0);
        expect(requests[summary].messages[0].text).toContain('page 1 lorem');
        const [notes, call, result] = requests[summary + 1].messages;
        expect(notes.text).toMatch(new RegExp(`^${goal}.*Read up to page ${summary - 1}`, 's'));
        expect([call.thinking, call.calls.length, result.text]).toEqual([
          undefined,
          1,
          expect.stringMatching(`^page ${summary} `),
        ]);
        const shown = requests
          .filter(({ tools }) => tools.length > 0)
          .slice(1)
          .map((request) => resultsIn(request)[0].text.split(' ')[1]);
        expect(shown).toEqual(Array.from({ length: 12 }, (_, n) => String(n + 1)));
        const refused = (await stack.ledger(mission, 'turn')).filter(({ error, startedAt }) => error && startedAt);
        expect(refused.length > 0).toBe(window === 'unknown');
      },
    );

    test('results that outgrow the window all at once are cut further', async () => {
      const calls = [1, 2, 3].map((n) => ({ name: 'page', input: { n, size: 19_000 } }));
      const { goal, requests } = model.script([{ calls }, 'Skimmed.']);
      expect((await stack.run(`unknown-${execution}`, { goal })).result).toEqual({ answer: 'Skimmed.' });
      expect(resultsIn(requests[1]).map(({ text }) => /Cut at character (\d+)/.exec(text)[1])).toEqual([
        '4000',
        '4000',
        '4000',
      ]);
    });
  });
});
