import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { Conversation } from '../../domain/models/conversation.ts';
import { embeddedIn, withoutEmbedded } from '../../domain/models/embedded-files.ts';
import { defaultAccepts } from '../../domain/models/families.ts';
import { ModelSettings } from '../../domain/models/model.ts';
import { presentFiles } from '../../domain/models/present-files.ts';
import { compose, measure } from '../../domain/models/prompt.ts';
import { tokensOfFiles } from '../../services/models/metering.ts';

const MANIFEST = { tools: [], agents: [] };
const MB = 2 ** 20;
const specOf = (more) => ModelSettings.parse({ api: 'anthropic', model: 'claude-sonnet-5-6', ...more });

const measures = new Map();
function stored(found, size = 1000) {
  const file = { $file: randomUUID(), name: 'fictional', type: 'application/octet-stream', size };
  measures.set(file, found);
  return file;
}
const image = (more, size) => stored({ kind: 'image', type: 'image/png', width: 9, height: 9, ...more }, size);
const pdf = (more, size) => stored({ kind: 'pdf', pages: 1, textBytes: 400, ...more }, size);

const inspector = {
  measure: async (file) => measures.get(file),
  excerpt: async (_file, offset, limit) => {
    const end = Math.min(offset + limit, 150_000);
    return { text: 'x'.repeat(end - offset), end, length: 150_000, warnings: [] };
  },
};

/** Takes a turn, as a worker does, with a provider that counts 1,000 tokens. */
async function turn(conversation, input, spec = specOf()) {
  const draft = compose(MANIFEST, spec, input, conversation, new Map());
  const showing = await presentFiles(draft.request.messages, { spec, usable: [...measures.keys()], inspector });
  const prompt = measure(draft, spec, showing);
  const entry = { input, result: { text: 'Noted', calls: [] }, size: prompt.size, usage: { inputTokens: 1000 } };
  if (!prompt.error) conversation.apply(entry, new Map());
  return { ...prompt, ...showing };
}

test.each([
  ['anthropic', 'claude-opus-5-6', ['image', 'pdf']],
  ['openai-responses', 'gpt-5.6-terra', ['image', 'pdf']],
  ['openai', 'openai/gpt-4.1-mini', ['image', 'pdf']],
  ['openai', 'claude-opus-5-6', ['image']],
  ['openai', 'gemini-3-pro', ['image']],
  ['openai', 'qwen3-vl:8b', ['image']],
  ['openai', 'qwen3', []],
  ['openai', 'o3-mini', []],
  ['openai', 'gpt-oss-120b', []],
  ['anthropic', 'deepseek-v4', []],
])('on %s, %s is sent %j', (api, model, accepts) => expect(defaultAccepts({ api, model })).toEqual(accepts));

test.each([
  ['a TIFF', () => image({ type: 'image/tiff' }), 'nothing', 'must be PNG'],
  ['a large image', () => image({}, 4 * MB), 'nothing', 'at most 3.75 MB'],
  ['a wide image', () => image({ width: 8001 }), 'nothing', '8000 pixels'],
  [
    'a long PDF',
    () => pdf({ pages: 101 }),
    'text',
    '100 pages of PDFs. This is only its text. Cut at character 100000',
  ],
  ['a large PDF', () => pdf({}, 21 * MB), 'text', '20 MB'],
  ['an encrypted PDF', () => pdf({ encrypted: true }), 'text', 'encrypted'],
  ['a huge file', () => pdf({}, 33 * MB), 'nothing', 'over 32 MB'],
  ['a damaged file', () => stored({ unreadable: 'It is damaged.' }), 'nothing', 'damaged'],
  ["another mission's file", () => ({ ...image() }), 'nothing', 'not a file of this mission'],
])('the model and the agent are told why %s is not sent as it is', async (name, make, as, reason) => {
  const file = make();
  if (name.startsWith('another')) file.$file = randomUUID();
  const { shown, request } = await turn(new Conversation(), { files: [file] });
  expect(shown).toEqual([{ id: file.$file, name: 'fictional', as, note: expect.stringContaining(reason) }]);
  expect(request.messages).toEqual([{ role: 'user', text: expect.stringContaining(reason) }]);
  expect(request.messages[0].text).toContain(JSON.stringify(file));
});

describe('the reservation', () => {
  test('covers pages, text and images once, and a file named twice is sent once', async () => {
    const [conversation, file] = [new Conversation(), pdf({ pages: 3 }, MB)];
    const first = await turn(conversation, { files: [file, image()] });
    expect(first.maxInputTokens - first.size.bytes).toBe(4 * 4800 + 400 + 32);
    const second = await turn(conversation, { files: [file, image()] });
    expect(second.media).toHaveLength(3);
    expect(second.maxInputTokens - (second.size.bytes - first.size.bytes)).toBe(1000 + 4800 + 32);
  });

  test('starts afresh when an earlier file takes another form', async () => {
    const conversation = new Conversation();
    await turn(conversation, { files: [pdf({ pages: 50 }), image()] }, specOf({ accepts: ['image'] }));
    expect((await turn(conversation, { prompt: 'Again' })).maxInputTokens).toBeGreaterThan(51 * 4800);
  });
});

describe('compaction', () => {
  test('is asked for when pages do not fit the window, and then the text is cut to fit', async () => {
    const [files, spec] = [[pdf({ pages: 20 })], specOf({ contextWindow: 20_000 })];
    expect((await turn(new Conversation(), { files }, spec)).error.code).toBe('context_overflow');
    const { shown } = await turn(new Conversation(), { files, resultLimit: 4000 }, spec);
    expect(shown).toMatchObject([{ as: 'text', note: expect.stringContaining('Cut at character 20000') }]);
  });

  test('makes room for new images, sends no file, and keeps every reference', async () => {
    const [conversation, earlier, latest] = [new Conversation(), Array.from({ length: 20 }, () => image()), image()];
    await turn(conversation, { prompt: 'Look', files: earlier });
    await turn(conversation, { prompt: 'Go on' });
    expect((await turn(conversation, { files: [latest] })).error.code).toBe('context_overflow');
    const summary = await turn(conversation, { compact: 1 });
    expect([summary.media, summary.request.messages[0].text.includes(earlier[0].$file)]).toEqual([[], true]);
    const after = await turn(conversation, { files: [latest] });
    expect(after.media.map(({ id }) => id)).toEqual([latest.$file]);
    for (const file of earlier) expect(after.request.messages[0].text).toContain(JSON.stringify(file));
    const again = await turn(conversation, { results: [{ step: earlier[3].$file, offset: 0 }] });
    expect(again.shown).toMatchObject([{ id: earlier[3].$file, as: 'image' }]);
  });
});

describe("a framework's request", () => {
  const data = 'QUJD'.repeat(100);
  const url = `data:image/png;base64,${data}`;
  const block = { type: 'image', source: { type: 'base64', media_type: 'image/png', data } };
  const holding = (...content) => ({ messages: [{ role: 'user', content }] });

  test.each([
    holding({ type: 'image_url', image_url: { url } }),
    holding({ type: 'file', file: { file_data: url } }),
    holding({ type: 'tool_result', content: [block] }),
    { input: [{ type: 'function_call_output', output: [{ type: 'input_image', image_url: url }] }] },
    { input: [{ role: 'user', content: [{ type: 'input_file', file_data: url }] }] },
  ])('has its file found, and left out of the record: %#', (body) => {
    expect(embeddedIn(body)).toMatchObject([{ data }]);
    expect(JSON.stringify(withoutEmbedded(body))).toContain('[300 bytes of image/png]');
    expect(JSON.stringify(withoutEmbedded(body))).not.toContain('QUJD');
  });

  test('pays for base64 in a text or in arguments as text', () => {
    expect(embeddedIn(holding({ type: 'text', text: url }, { type: 'tool_use', input: { content: [block] } }))).toEqual(
      [],
    );
  });

  test.each([
    [
      { url, detail: 'high' },
      { bytes: 400, tokens: 6200 },
    ],
    [{ url }, { bytes: 400, tokens: 24_600 }],
    [{ url: 'https://fictional.example/a.png' }, { bytes: 0, tokens: 6200 }],
  ])('reserves for an image by its detail and size: %#', async (image_url, expected) => {
    const http = { body: JSON.stringify(holding({ type: 'image_url', image_url })) };
    const measureOf = async () => ({ kind: 'image', width: 3200, height: 3200 });
    expect(await tokensOfFiles(http, specOf({ api: 'openai', model: 'gpt-5.6-sol' }), measureOf)).toEqual(expected);
  });
});
