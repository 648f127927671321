import { expect } from 'vitest';
import { assistant, caller, result, user } from './support.js';

const lookUp = {
  name: 'locker_code',
  description: 'Gives the code of a locker.',
  input: { type: 'object', properties: { locker: { type: 'integer' } }, required: ['locker'] },
};

/** What must hold of a real model: three small calls. */
export async function checkModel(settings) {
  const call = caller(settings);

  async function ask(request) {
    let streamed = '';
    const options = { signal: AbortSignal.timeout(120_000), onText: (piece) => (streamed += piece) };
    const reply = await call({ maxOutputTokens: 2048, ...request }, options);
    expect(streamed, 'streamed text').toBe(reply.text);
    expect(reply.tokens, 'usage').toBeDefined();
    expect(reply.tokens.input + reply.tokens.cacheRead + reply.tokens.cacheWrite, 'input tokens').toBeGreaterThan(0);
    expect(reply.tokens.output, 'output tokens').toBeGreaterThan(0);
    return reply;
  }

  expect((await ask({ messages: [user('Reply with the one word: godwit')] })).text).toMatch(/godwit/i);

  const request = { instructions: 'Use the tool, then state the code.', tools: [lookUp] };
  const question = user('What is the code of locker 12?');
  const reply = await ask({ ...request, messages: [question] });
  expect(reply.calls, 'tool calls').toMatchObject([{ name: lookUp.name }]);
  expect(JSON.parse(reply.calls[0].arguments)).toEqual({ locker: 12 });

  const answer = await ask({ ...request, messages: [question, assistant(reply), result('PLOVER')] });
  expect(answer).toMatchObject({ finish: 'stop', text: expect.stringMatching(/plover/i) });
}
