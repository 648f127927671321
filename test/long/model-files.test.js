import { createOpenAI } from '@ai-sdk/openai';
import { generateText } from 'ai';
import { defineAgent, defineTool, file, z } from 'godwit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { docx, paragraph, run } from '../docsvc/files.js';
import { invoice, png } from '../files/samples.js';
import { APIS } from '../models/support.js';
import { tablesWith } from '../retention/support.js';
import { calling, startSharedModel } from '../support/model.js';
import { EXECUTIONS, historyText, startStack } from '../support/stack.js';

const LINE = 'Fictional invoice 2041 for 750 euros';
const price = { input: 3, output: 15 };
let stack;
let model;
let bytes;

const scan = defineTool({
  name: 'scan',
  description: 'Makes a picture of a file.',
  effect: 'read',
  input: z.object({ of: file() }),
  run: async (_input, { files }) => ({
    picture: await files.create({ name: 'a.png', type: 'image/png', content: png() }),
  }),
});
const reader = defineAgent({
  name: 'reader',
  version: '1',
  input: z.object({
    goal: z.string(),
    files: z.array(file()),
    model: z.string().optional(),
    forge: z.any().optional(),
  }),
  run: (ctx, { goal, files, model, forge }) =>
    ctx
      .turn({ prompt: goal, files: forge ? [JSON.parse(forge)] : files, model })
      .catch(({ code, message }) => ({ code, message })),
});
const framed = defineAgent({
  name: 'framed',
  version: '1',
  input: z.object({ goal: z.string() }),
  async run(ctx, { goal }) {
    const openai = createOpenAI({ baseURL: `${model.url}/v1`, apiKey: 'fictional', fetch: ctx.fetch });
    const content = [
      { type: 'text', text: goal },
      { type: 'file', mediaType: 'application/pdf', data: bytes },
    ];
    return (await generateText({ model: openai.chat('scripted'), messages: [{ role: 'user', content }] })).text;
  },
});

beforeAll(async () => {
  [model, bytes] = await Promise.all([startSharedModel(), invoice(LINE, { pages: 2, padding: 2 ** 20 })]);
  const models = {
    ...Object.fromEntries(APIS.map((api) => [api, { ...model.settings(api), price }])),
    default: { ...model.settings(), price },
    plain: { ...model.settings(), model: 'qwen3' },
    failing: { ...model.settings('anthropic'), fallback: 'plain' },
  };
  const clerk = (api, place) => [
    api,
    { instructions: 'File it.', model: api, tools: ['scan'], execution: EXECUTIONS[place % 2] },
  ];
  stack = await startStack({
    agents: [reader, framed, scan],
    config: { models, agents: Object.fromEntries(APIS.map(clerk)) },
  });
});
afterAll(() => Promise.all([stack.stop(), model.close()]));

const put = (name, type, content) => stack.client.files.put({ name, type, content });
const filesIn = ({ messages }) => messages.flatMap(({ files = [] }) => files);
const referenceIn = (text) => JSON.parse(/\{"\$file".*?\}/.exec(text)[0]);

async function read(files, more, replies = ['Read.']) {
  const { goal, requests } = model.script(replies);
  const { result } = await stack.run(reader, { goal, files, ...more });
  return { result, requests };
}

test.each(APIS)('on %s, a PDF of 1 MB and a picture from a tool are shown within 2 dollars', async (api) => {
  const pdf = await put('invoice.pdf', 'application/pdf', bytes);
  const { goal, requests } = model.script(({ messages }, turn) =>
    turn === 0 ? { thinking: 'Hm', ...calling('scan', { of: referenceIn(messages[0].text) }) } : 'Filed.',
  );
  const mission = await stack.run(api, { goal, files: [pdf] }, { budget: { costUsd: 2 } });
  expect(mission).toMatchObject({ status: 'completed', result: { answer: 'Filed.' } });
  const [document, picture] = filesIn(requests[1]);
  expect([document.bytes.equals(bytes), picture.bytes.equals(png())]).toEqual([true, true]);
  expect([document, picture]).toMatchObject([{ pages: 2, text: expect.stringContaining(LINE) }, { width: 56 }]);
  expect(requests[1].messages[1].thinking).toBe('Hm');

  const ledger = await stack.ledger(mission);
  const turns = ledger.filter(({ kind }) => kind === 'turn');
  expect(turns.map(({ result }) => result.shown.map(({ as }) => as))).toEqual([['pdf'], ['image']]);
  expect(turns[0].usage.inputTokens).toBeGreaterThan(3000);
  for (const { usage, released } of turns) expect(released.inputTokens).toBeGreaterThan(usage.inputTokens);
  expect(turns[0].released.inputTokens).toBeLessThan(16_000);
  const base64 = bytes.toString('base64', 3000, 3060);
  expect(JSON.stringify(ledger) + historyText(await stack.histories(mission))).not.toContain(base64);
  expect(await tablesWith(stack, base64)).toEqual([]);
});

test('a budget too small for the pages blocks before any call', async () => {
  const { goal, requests } = model.script([]);
  const files = [await put('long.pdf', 'application/pdf', await invoice(LINE, { pages: 30 }))];
  const { waits } = await stack.run('openai', { goal, files }, { budget: { costUsd: 0.1 } });
  expect([waits[0].label, requests]).toEqual(['budget_spent', []]);
});

test('a fallback that takes no files gets their text, and is told of the rest', async () => {
  const files = await Promise.all([
    put('invoice', 'application/octet-stream', bytes),
    put('terms.docx', 'application/octet-stream', docx(paragraph(run('Net thirty days')))),
    put('page.html', 'text/html', '<script>hidden()</script><p>Deliver to Gdansk</p>'),
    put('rows.csv', 'text/csv', Buffer.from('BMW;Zo\xeb\n', 'latin1')),
    put('photo.jpg', 'image/jpeg', png()),
    put('scan.pdf', 'application/pdf', await invoice('')),
    put('cut.pdf', 'application/pdf', bytes.subarray(0, 5000)),
  ]);
  const { result, requests } = await read(files, { model: 'failing' }, [{ status: 402 }, 'Read.']);
  expect(filesIn(requests[0]).map(({ type }) => type)).toEqual(['application/pdf', 'image/png', 'application/pdf']);
  const [{ text, files: sent }] = requests[1].messages;
  expect([sent, text.includes('hidden()')]).toEqual([undefined, false]);
  for (const part of [LINE, 'Net thirty days', 'Deliver to Gdansk', 'BMW;Zoë']) expect(text).toContain(part);
  expect(result.shown.map(({ as }) => as)).toEqual(['text', 'text', 'text', 'text', 'nothing', 'nothing', 'nothing']);
  for (const [place, reason] of ['takes no images', 'has no text', 'cut short'].entries()) {
    expect([text, result.shown[place + 4].note]).toEqual(Array(2).fill(expect.stringContaining(reason)));
  }
});

test('the rest of a long text is read with read_result', async () => {
  const log = await put('log.txt', 'text/plain', `${'x'.repeat(100_000)}The end`);
  const { goal, requests } = model.script(({ messages }, turn) =>
    turn === 0 ? calling('read_result', JSON.parse(/read_result with (\{.*?\})/.exec(messages[0].text)[1])) : 'Done.',
  );
  await stack.run('anthropic', { goal, files: [log] });
  expect(requests[0].messages[0].text).not.toContain('The end');
  expect(requests[1].messages.at(-1).text).toContain(']\nThe end\n[');
});

test("a turn cannot show another mission's file", async () => {
  const other = await put('other.txt', 'text/plain', 'Private');
  await read([other]);
  const { result, requests } = await read([], { forge: JSON.stringify(other) });
  expect([result.code, requests]).toEqual(['unknown_file', []]);
});

test('a server that refuses a file leads to the setting', async () => {
  const { result } = await read([await put('a.png', 'image/png', png())], {}, [{ status: 400, message: 'No images.' }]);
  expect(result.message).toMatch(/No images\.\n.*set models\.default\.accepts/);
});

test("a framework's PDF is reserved by its pages, and its bytes are not recorded", async () => {
  const { goal, requests } = model.script(['Read.']);
  const mission = await stack.run(framed, { goal }, { budget: { costUsd: 2 } });
  expect([mission.result, filesIn(requests[0])[0].bytes.equals(bytes)]).toEqual(['Read.', true]);
  const [{ usage, released, input }] = await stack.ledger(mission, 'fetch');
  expect([usage.inputTokens < released.inputTokens, released.inputTokens < 16_000]).toEqual([true, true]);
  expect(input.latest[0].content[1].file.file_data).toBe(`[${bytes.length} bytes of application/pdf]`);
});

describe('the scripted model refuses', () => {
  const data = png().toString('base64');
  const chat = (part, role = 'user') => ['chat/completions', { messages: [{ role, content: [part] }] }];
  const responses = (part) => ['responses', { input: [{ role: 'user', content: [part] }] }];
  const claude = (type, source) => [
    'messages',
    { max_tokens: 9, messages: [{ role: 'user', content: [{ type, source: { type: 'base64', ...source } }] }] },
  ];

  test.each([
    ['data URL', ...chat({ type: 'image_url', image_url: { url: data } })],
    ['must be base64', ...chat({ type: 'image_url', image_url: { url: 'data:image/png;base64,a b' } })],
    ['filename', ...chat({ type: 'file', file: { file_data: `data:application/pdf;base64,${data}` } })],
    ['content', ...chat({ type: 'image_url', image_url: { url: `data:image/png;base64,${data}` } }, 'system')],
    ['image_url', ...responses({ type: 'input_image', image_url: { url: `data:image/png;base64,${data}` } })],
    [
      'not valid application/pdf',
      ...responses({ type: 'input_file', filename: 'a.pdf', file_data: `data:application/pdf;base64,${data}` }),
    ],
    ['not valid image/jpeg', ...claude('image', { media_type: 'image/jpeg', data })],
    ['media_type', ...claude('document', { media_type: 'text/csv', data })],
    ['8000 pixels', ...claude('image', { media_type: 'image/png', data: png(8001, 1).toString('base64') })],
  ])('a wrong part, naming "%s"', async (reason, path, body) => {
    const response = await fetch(`${model.url}/v1/${path}`, {
      method: 'POST',
      body: JSON.stringify({ model: 'm', ...body }),
    });
    expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringContaining(reason)]);
  });
});
