import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { expected, files, folder, isError, read } from './recordings.js';
import { failure, raw, sending } from './support.js';

function load(name) {
  const { events, text, stream } = read(name);
  return { events, send: stream ? sending(stream) : sending(text, 'application/json') };
}

describe.skipIf(!folder)('replies recorded from providers (needs provider-recordings)', () => {
  test('all of them are found', () => {
    const others = readdirSync(folder, { recursive: true }).filter(
      (name) => name.includes('/') && !files.includes(name),
    );
    expect(others).toEqual([]);
    expect(files.length).toBeGreaterThan(40);
  });

  test.for(files.filter((name) => !isError(name)))('%s decodes to its text, calls and usage', async (name) => {
    const { events, send } = load(name);
    const api = name.startsWith('anthropic') ? 'anthropic' : 'openai';
    const { ask } = await raw(send, { api, stream: !name.endsWith('.json') });
    const pieces = [];
    const { native, ...reply } = await ask({}, { onText: (piece) => pieces.push(piece) });

    const { reasoning = '', ...wanted } = expected(name, events);
    expect(reply).toEqual(wanted);
    expect(pieces.join('')).toBe(wanted.text);
    expect(native?.value.message.reasoning_content ?? '').toBe(reasoning);
    expect(reply.calls.length).toBe(name.includes('tool') ? 1 : 0);
    expect(reply.text !== '' || /tool|refusal/.test(name)).toBe(true);
  });

  test.for(files.filter(isError))('%s is a rejection in the words of the provider', async (name) => {
    const [body] = load(name).events;
    const { ask } = await raw(sending(JSON.stringify(body), 'application/json', 400));
    const error = await failure(ask());
    expect(error).toMatchObject({ kind: 'rejected', message: expect.stringContaining(body.error.message) });
  });
});
