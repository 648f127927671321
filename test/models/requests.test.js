import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { violations } from '../../domain/base/schema.ts';
import { ModelSettings } from '../../domain/models/model.ts';
import { outputLimitField } from '../../services/models/openai.ts';
import { sharedData } from '../support/shared-data.js';
import { APIS, assistant, failure, MODES, raw, result, scripted, sending, sse, tool, user } from './support.js';

const spec = sharedData('openapi-openai');

const text = fc.constantFrom('', ' \n', 'plain', 'nul \0', 'half \ud83d', '\udc00 half', '😀', '\\ud83d');
const call = fc.record({
  id: fc.constantFrom('', 'a', 'b', 'call00001', 'functions.x:0', 'x'.repeat(70), '\ud800'),
  name: fc.constantFrom('find', 'list', '', 'multi_tool_use.parallel', 'é'.repeat(70)),
  arguments: fc.constantFrom('', '{}', '{"a":', 'null', '[1]', '{"\\uD800":"\\udfff"}', '{"a":"\ud800"}'),
});
const message = fc.oneof(
  text.map(user),
  fc.record({ text, calls: fc.array(call, { maxLength: 3 }) }).map(assistant),
  fc.tuple(text, fc.boolean()).map((parts) => result(...parts)),
);
const anyRequest = fc.record({
  instructions: text,
  messages: fc.array(message, { maxLength: 10 }),
  tools: fc.subarray([tool('find'), tool('list', { type: 'array' }), tool('any', {})]),
  toolChoice: fc.constantFrom(undefined, 'none', 'required'),
  format: fc.constantFrom(undefined, { type: 'object', properties: {} }, { type: 'array' }),
});

describe.each(MODES)('$api, stream $stream', (mode) => {
  test('text, parallel calls, results and usage make the round trip', async () => {
    const calls = [1, 2].map((n) => ({ name: 'find', input: { n }, id: `id${n}` }));
    const { server, ask } = await scripted([{ text: 'On it 😀', calls, usage: { input: 7, output: 3 } }, 'Done'], mode);
    const request = { instructions: 'Be brief.', tools: [tool('find')] };
    const pieces = [];
    const reply = await ask(request, { onText: (piece) => pieces.push(piece) });
    expect(reply).toStrictEqual({
      text: 'On it 😀',
      calls: [1, 2].map((n) => ({ id: `id${n}`, name: 'find', arguments: `{"n":${n}}` })),
      finish: 'calls',
      tokens: { input: 7, cacheRead: 0, cacheWrite: 0, output: 3 },
      model: 'scripted',
    });
    expect(pieces).toEqual(mode.stream ? ['On i', 't 😀'] : ['On it 😀']);

    const messages = [user('Hello'), assistant(reply), result('one'), result('Error: none', true)];
    await ask({ ...request, messages, toolChoice: 'none' });
    expect(server.requests[1]).toMatchObject({ ...request, maxOutputTokens: 100, toolChoice: 'none' });
    expect(server.requests[1].messages.slice(1)).toEqual([
      { role: 'assistant', text: reply.text, calls: reply.calls },
      { role: 'tool', callId: 'id1', text: 'one', isError: false },
      { role: 'tool', callId: 'id2', text: 'Error: none', isError: true },
    ]);
  });

  test('the finish is reported, and usage that is missing is not made up', async () => {
    const { ask } = await scripted([{ text: 'Cut', finish: 'length', usage: null }, { finish: 'refused' }], mode);
    expect(await ask()).toStrictEqual({ text: 'Cut', calls: [], finish: 'length', model: 'scripted' });
    expect(await ask()).toMatchObject({ text: '', finish: 'refused' });
  });

  test('thinking goes back unchanged after being stored, and only to the model that thought it', async () => {
    const thinking = ' Let me\n think: "é" \0 😀 ';
    const { server, ask } = await scripted(() => ({ thinking, text: 'So', calls: [{ name: 'find' }] }), mode);
    const messages = [user('Hello')];
    for (let round = 0; round < 3; round++) {
      messages.push(JSON.parse(JSON.stringify(assistant(await ask({ messages })))), result('found'));
    }
    const thoughts = () => server.requests.at(-1).messages.flatMap((sent) => sent.thinking ?? []);
    expect(thoughts()).toEqual([thinking, thinking]);

    messages[1].native.model = 'another';
    messages[3].native.api = APIS.find((api) => api !== mode.api);
    await ask({ messages: messages.slice(0, 5) });
    expect(thoughts()).toEqual([]);
  });
});

describe.each(APIS)('%s', (api) => {
  test('any conversation is made valid, and is sent the same way once it has grown', async () => {
    const { server, ask } = await scripted(() => 'Fine', { api, stream: false });
    const property = fc.asyncProperty(anyRequest, fc.array(message, { maxLength: 3 }), async (request, more) => {
      await ask(request);
      await ask({ ...request, messages: [...request.messages, assistant({ text: 'Fine' }), ...more] });
      const [before, after] = server.requests.slice(-2).map(({ messages }) => messages);
      expect(after.slice(0, before.length)).toEqual(before);
    });
    await fc.assert(property, { seed: 3, numRuns: 80 });
  });

  test('results stay with their calls when ids repeat, and broken arguments are shown as they were', async () => {
    const { server, ask } = await scripted([{ calls: [{ name: 'find', arguments: '{"a": 1, "b' }] }, 'Done'], { api });
    const [broken] = (await ask()).calls;
    expect(broken.arguments).toBe('{"a": 1, "b');
    await ask({ messages: [user('Go'), assistant({ calls: [broken, broken] }), result('first'), result('no', true)] });
    const [, { calls }, ...results] = server.requests[1].messages;
    expect(calls.map(({ id }) => id)).toEqual([broken.id, 'call00001']);
    expect(JSON.parse(calls[0].arguments)).toEqual({ invalid_arguments: broken.arguments });
    expect(results).toMatchObject([
      { callId: broken.id, text: 'first' },
      { callId: 'call00001', isError: true },
    ]);
  });

  test('a tool whose input is no plain object is wrapped on the wire only', async () => {
    const tree = { anyOf: [{ $ref: '#/$defs/leaf' }, { type: 'array', items: { $ref: '#' } }] };
    const tools = [tool('sum', { ...tree, $defs: { leaf: { type: 'number' } } })];
    const { server, ask } = await scripted([{ calls: [{ name: 'sum', input: { value: [1, [2]] } }] }, '3'], { api });
    const reply = await ask({ tools });
    expect(reply.calls[0].arguments).toBe('[1,[2]]');
    const offered = server.requests[0].tools[0].input;
    expect(violations(offered, { value: [1, [2]] }, '')).toEqual([]);
    expect(violations(offered, { value: [1, ['2']] }, '')).not.toEqual([]);
    await ask({ tools, messages: [user('Add'), assistant(reply), result('3')] });
    expect(server.requests[1].messages[1].calls[0].arguments).toBe('{"value":[1,[2]]}');
  });

  test('parameters are added to the body, and null removes a default', async () => {
    const [field, value] = {
      openai: ['stream_options', { include_usage: true }],
      'openai-responses': ['include', ['reasoning.encrypted_content']],
      anthropic: ['cache_control', { type: 'ephemeral' }],
    }[api];
    const plain = await scripted(['Hi'], { api });
    const tuned = await scripted(['Hi'], { api, parameters: { temperature: 0, [field]: null } });
    await Promise.all([plain.ask(), tuned.ask()]);
    const { [field]: byDefault, ...rest } = plain.server.requests[0].body;
    expect(byDefault).toEqual(value);
    expect(tuned.server.requests[0].body).toEqual({ ...rest, temperature: 0 });
  });
});

test('interleaved and redacted thinking returns byte for byte, in its order', async () => {
  const content = [
    { type: 'redacted_thinking', data: 'b3BhcXVl' },
    { type: 'text', text: 'First. ' },
    { type: 'tool_use', id: 'a', name: 'find', input: { z: 1, a: 2 } },
    { type: 'thinking', thinking: 'Then…', signature: 'c2ln+/==' },
    { type: 'text', text: 'Second.' },
  ];
  const send = sending(JSON.stringify({ content, stop_reason: 'tool_use' }), 'application/json');
  const { bodies, ask } = await raw(send, { api: 'anthropic', stream: false });
  await ask({ messages: [user('Hello'), assistant(await ask()), result('found')] });
  expect(JSON.stringify(bodies[1].messages[1].content)).toBe(JSON.stringify(content));
});

test('signed thinking is left out once the prompt before it has changed, and later thinking still returns', async () => {
  const { server, ask } = await scripted(({ index }) => ({ thinking: `Thought ${index}`, text: 'So' }), {
    api: 'anthropic',
  });
  const messages = [user('Hello'), assistant(await ask()), user('More')];
  messages.push(assistant(await ask({ messages, instructions: 'New' })), user('More'));
  await ask({ messages, instructions: 'New' });
  expect(server.requests[2].messages.flatMap(({ thinking }) => thinking ?? [])).toEqual(['Thought 1']);
});

test('calls that share a number stay apart, and the signatures of Gemini and OpenRouter go back', async () => {
  const extra_content = { google: { thought_signature: 'c2ln' } };
  const detail = { type: 'reasoning.text', index: 0 };
  const deltas = [
    { reasoning_details: [{ ...detail, text: 'Hm' }] },
    { reasoning_details: [{ ...detail, text: 'm', signature: 'signed' }] },
    { tool_calls: [{ index: 0, id: 'a', function: { name: 'find', arguments: '{}' }, extra_content }] },
    { tool_calls: [{ index: 0, id: 'b', function: { name: 'list', arguments: { n: 1 } } }] },
  ];
  const choices = [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason: 'stop' }];
  const { bodies, ask } = await raw(sending(sse(choices.map((choice) => ({ choices: [choice] })))));
  const reply = await ask();
  expect(reply.finish).toBe('calls');
  await ask({ messages: [user('Hello'), assistant(reply), result('1'), result('2')] });
  expect(bodies[1].messages[1]).toEqual({
    role: 'assistant',
    content: null,
    reasoning_details: [{ ...detail, text: 'Hmm', signature: 'signed' }],
    tool_calls: [
      { id: 'a', type: 'function', function: { name: 'find', arguments: '{}' }, extra_content },
      { id: 'b', type: 'function', function: { name: 'list', arguments: '{"n":1}' } },
    ],
  });
});

test('cached tokens from Anthropic are counted apart, and running totals are not added up', async () => {
  const usage = { input_tokens: 3, cache_read_input_tokens: 50, cache_creation_input_tokens: 20, output_tokens: 1 };
  const events = [
    { type: 'message_start', message: { content: [], usage } },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { input_tokens: null, output_tokens: 9 } },
  ];
  const { ask } = await raw(sending(sse(events)), { api: 'anthropic' });
  expect((await ask()).tokens).toEqual({ input: 3, cacheRead: 50, cacheWrite: 20, output: 9 });
});

test.for([
  [{ model: 'gpt-4o' }, 'max_completion_tokens'],
  [{ model: 'mine', baseUrl: 'https://example.openai.azure.com/openai/v1' }, 'max_completion_tokens'],
  [{ model: 'gpt-5-mini', baseUrl: 'https://gateway.example/v1' }, 'max_completion_tokens'],
  [{ model: 'gpt-oss:20b', baseUrl: 'http://localhost:11434/v1' }, 'max_tokens'],
  [{ model: 'gpt-4o', outputLimitField: 'max_tokens' }, 'max_tokens'],
])('the output limit of %j travels as %s', ([settings, field]) => {
  expect(outputLimitField(ModelSettings.parse({ api: 'openai', ...settings }))).toBe(field);
});

function validatorOf(file, schema) {
  const { components } = JSON.parse(readFileSync(join(spec, file), 'utf8'), (key, value) =>
    key === 'nullable' || key === 'discriminator' ? undefined : value,
  );
  // Any message whose content is a list fits two of this schema's choices, so none could fit exactly one.
  const { InputItem } = components.schemas;
  if (InputItem) components.schemas.InputItem = { anyOf: InputItem.oneOf };
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  return ajv.compile({ components, $ref: `#/components/schemas/${schema}`, unevaluatedProperties: false });
}

describe.skipIf(!spec)('requests fit the published OpenAPI document (needs openapi-openai)', () => {
  test('of Chat Completions', async () => {
    const validate = validatorOf('chat-embeddings.openapi.json', 'CreateChatCompletionRequest');
    for (const settings of [{ stream: true }, { stream: false, model: 'gpt-5' }]) {
      const { server, ask } = await scripted(() => 'Fine', settings);
      for (const request of fc.sample(anyRequest, { seed: 5, numRuns: 40 })) await ask(request);
      for (const { body } of server.requests) expect(validate(body) || validate.errors).toBe(true);
      const { body } = server.requests[0];
      expect(validate({ ...body, messages: [{ role: 'tool', content: 'no id' }] })).toBe(false);
      expect(validate({ ...body, max_output_tokens: 1 })).toBe(false);
    }
  });

  test.for([
    ['openai', 'chat-embeddings.openapi.json', 'CreateChatCompletionRequest'],
    ['openai-responses', 'responses.openapi.json', 'CreateResponse'],
  ])('of %s, with images and PDFs', async ([api, ...described]) => {
    const validate = validatorOf(...described);
    const { bodies, ask } = await raw(sending('{}', 'application/json', 400), { api });
    const file = { $file: 'fictional', name: 'scan', type: 'application/octet-stream', size: 4 };
    const media = [
      { kind: 'image', type: 'image/png', label: 'A scan', file },
      { kind: 'pdf', type: 'application/pdf', label: 'An invoice', file },
    ];
    const calls = [{ id: 'a', name: 'find', arguments: '{}' }];
    const messages = [{ ...user('Look'), media }, assistant({ calls }), { ...result('Found'), media }];
    await failure(ask({ messages }, { openFile: async () => [Buffer.from('%PDF')] }));
    expect(JSON.stringify(bodies[0]).match(/;base64,JVBERg==/g)).toHaveLength(4);
    expect(validate(bodies[0]) || validate.errors).toBe(true);
  });

  test('of the Responses API, with reasoning that goes back', async () => {
    const validate = validatorOf('responses.openapi.json', 'CreateResponse');
    for (const stream of [true, false]) {
      const reply = { thinking: 'Hm', text: 'So', calls: [{ name: 'find' }] };
      const { server, ask } = await scripted(() => reply, { api: 'openai-responses', stream });
      const earlier = [user('Go'), assistant(await ask())];
      for (const request of fc.sample(anyRequest, { seed: 5, numRuns: 20 })) {
        await ask({ ...request, messages: [...earlier, ...request.messages] });
      }
      for (const { body } of server.requests) expect(validate(body) || validate.errors).toBe(true);
      const { body } = server.requests[1];
      expect(body.input.slice(1, 4).map(({ type }) => type)).toEqual(['reasoning', 'message', 'function_call']);
      expect(validate({ ...body, input: [{ type: 'function_call', name: 'no id' }] })).toBe(false);
      expect(validate({ ...body, max_tokens: 99 })).toBe(false);
    }
  });
});
