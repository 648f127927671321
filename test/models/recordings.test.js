import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedData } from '../support/shared-data.js';
import { failure, raw, sending, sse } from './support.js';

const folder = sharedData('provider-recordings');
const files = folder
  ? readdirSync(folder, { recursive: true }).filter((name) => /\.(json|chunks\.txt|sse)$/.test(name))
  : [];
const isError = (name) => name.includes('error');

/** Every object anywhere in a value, in the order written. The expectations search by key, and know no structure. */
function objectsIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return [...(Array.isArray(value) ? [] : [value]), ...Object.values(value).flatMap(objectsIn)];
}

function expected(name, events) {
  const all = (key) => objectsIn(events).flatMap((object) => (object[key] == null ? [] : [object[key]]));
  const last = (key) => all(key).at(-1) ?? 0;
  const reason = [...all('finish_reason'), ...all('stop_reason')].at(-1);
  const finish = { tool_calls: 'calls', tool_use: 'calls', end_turn: 'stop', refusal: 'refused' }[reason] ?? reason;
  const common = { finish, model: all('model').find(Boolean) };

  if (name.startsWith('anthropic')) {
    const calls = objectsIn(events).filter(({ type }) => type === 'tool_use');
    const streamed = all('partial_json').join('');
    return {
      ...common,
      text: all('text').join(''),
      calls: calls.map(({ id, name, input }) => ({ id, name, arguments: streamed || JSON.stringify(input) })),
      tokens: {
        input: last('input_tokens'),
        cacheRead: last('cache_read_input_tokens'),
        cacheWrite: last('cache_creation_input_tokens'),
        output: last('output_tokens'),
      },
    };
  }
  // No recording makes more than one call.
  const [id] = all('tool_calls').flatMap((calls) => calls.map((call) => call.id));
  const parts = all('content').flat();
  const tokens = {
    input: last('prompt_tokens') - last('cached_tokens'),
    cacheRead: last('cached_tokens'),
    cacheWrite: 0,
    output: last('completion_tokens') + (name.includes('xai') ? last('reasoning_tokens') : 0),
  };
  return {
    ...common,
    text: parts.map((part) => (typeof part === 'string' ? part : (part.text ?? ''))).join(''),
    calls: id ? [{ id, name: all('name').join(''), arguments: all('arguments').join('') }] : [],
    tokens: all('usage').length > 0 ? tokens : undefined,
    reasoning: all('reasoning_content').join(''),
  };
}

function load(name) {
  const text = readFileSync(join(folder, name), 'utf8');
  if (name.endsWith('.json')) return { events: [JSON.parse(text)], send: sending(text, 'application/json') };
  const events = text.match(/\{.*/g).map((line) => JSON.parse(line));
  return { events, send: sending(name.endsWith('.sse') ? text : sse(events)) };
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
