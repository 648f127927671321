import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { createLog } from '../../services/log.ts';
import { expireFiles } from '../../services/store/attachments/expiry.ts';
import { openDatabase } from '../../services/store/db/database.ts';
import { problemOf, statusOf } from '../api/support.js';
import { childrenOf, marker, tablesWith } from '../retention/support.js';
import { historyText, startStack } from '../support/stack.js';
import { callbackUrls, collector, copier, delegator, desk, forger, payer, planned, sha } from './agents.ts';

const MAX_BYTES = 1_200_000;
let stack;
let ann;
let bob;
let fay;

beforeAll(async () => {
  const config = {
    channels: { default: { agent: 'desk' } },
    files: { maxBytes: MAX_BYTES, unattachedFiles: 30, unattachedBytes: 3 * MAX_BYTES },
  };
  stack = await startStack({ agents: [collector, copier, delegator, desk, forger, payer, planned], config });
  [ann, bob, fay] = await Promise.all(['ann', 'bob', 'fay'].map((name) => stack.as(name)));
});
afterAll(() => stack.stop());

const put = (client, content = marker(), name = 'invoice.pdf', type = 'application/pdf') =>
  client.files.put({ name, type, content });
const bytesOf = async (client, file) => Buffer.from(await (await client.files.get(file)).arrayBuffer());
const reads = (file, ...clients) => Promise.all(clients.map((client) => statusOf(bytesOf(client, file))));
const run = async (client, agent, input, more) =>
  stack.settled(await client.missions.submit({ agent: agent.name, input, ...more }));
const filesOf = async ({ id }) => (await stack.client.files.list(id)).items;
const rowsNamed = (name) => stack.sql('select id from files where name = $1', [name]);
const tablesWithBytes = (text) => tablesWith(stack, Buffer.from(text).toString('hex'));
const refusal = (field) => ({ status: 422, problem: { errors: [{ field }] } });

/** Makes the files due, if they can be, and sweeps as a worker does. */
async function expire(...files) {
  await stack.sql('update files set expires_at = now() where expires_at is not null and id = any($1)', [
    files.map(({ $file }) => $file),
  ]);
  const db = openDatabase(stack.env.DATABASE_URL, createLog('error'));
  await expireFiles(db).finally(() => db.destroy());
}

/** An upload of unknown length, which the test writes to. */
function startUpload(name, key) {
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'text/plain' };
  return request(`${stack.url}/v1/files?name=${name}`, { method: 'POST', headers }).on('error', () => {});
}

describe('an upload', () => {
  test.each([0, 1, 512 * 1024, MAX_BYTES])('of %i bytes comes back whole, to its uploader alone', async (size) => {
    const [cleo, bytes] = [await stack.as(randomUUID()), randomBytes(size)];
    const file = await put(cleo, bytes, 'scan.png', 'Image/PNG');
    expect(file).toEqual({ $file: expect.any(String), name: 'scan.png', type: 'image/png', size });
    expect(sha(await bytesOf(cleo, file))).toBe(sha(bytes));
    expect(await reads(file, bob, stack.client)).toEqual([404, 404]);
  });

  test('that is too large or cut off leaves nothing', async () => {
    await expect(put(ann, new Uint8Array(MAX_BYTES + 1), 'large')).rejects.toMatchObject({ code: 'too_large' });
    const unannounced = startUpload('large', ann.key);
    unannounced.write(new Uint8Array(2 * MAX_BYTES));
    expect((await once(unannounced, 'response'))[0].statusCode).toBe(413);
    unannounced.destroy();
    expect(await rowsNamed('large')).toEqual([]);

    const [cut, text] = [startUpload('cut', ann.key), marker()];
    cut.write(text.padEnd(600_000));
    const stored = () => stack.sql("select id from files join file_chunks on file_id = id where name = 'cut'");
    await vi.waitUntil(async () => (await stored()).length > 0, { timeout: 30_000 });
    expect(await reads((await stored())[0].id, ann)).toEqual([404]);
    cut.destroy();
    await vi.waitUntil(async () => (await rowsNamed('cut')).length === 0, { timeout: 30_000 });
  });

  test('is refused with the cause if its name or type is wrong', async () => {
    for (const name of ['', 'a\r\nb', 'cod\u202efdp.exe', 'n'.repeat(256)]) {
      await expect(put(ann, 'x', name)).rejects.toMatchObject(refusal('name'));
    }
    await expect(put(ann, 'x', 'a', 'multipart/form-data; boundary=x')).rejects.toMatchObject({ status: 415 });
    await expect(put(ann, 'x', 'a', 'pdf')).rejects.toMatchObject({
      status: 415,
      message: expect.stringMatching(/media type/),
    });
  });

  test('counts against its uploader until a mission names it', async () => {
    const dan = await stack.as('dan');
    const tries = await Promise.allSettled([1, 2, 3, 4].map(() => put(dan, new Uint8Array(MAX_BYTES))));
    expect(tries.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['too_many_files']);
    const { value: file } = tries.find(({ value }) => value);
    await dan.missions.submit({ agent: 'collector', input: { file } });
    expect(await statusOf(put(dan, new Uint8Array(MAX_BYTES)))).toBe('ok');
    await stack.sql('delete from files where size > 100000');
  });

  test('is served only as a download that cannot run', async () => {
    const name = `..\\"résumé"; (1)'.html`;
    for (const type of ['text/html', 'image/svg+xml', 'application/xhtml+xml', 'text/javascript']) {
      const { headers } = await ann.files.get(await put(ann, '<script>alert(1)</script>', name, type));
      expect(Object.fromEntries(headers)).toMatchObject({
        'content-type': 'application/octet-stream',
        'x-content-type-options': 'nosniff',
        'content-security-policy': expect.stringMatching(/^sandbox; default-src 'none'/),
        'content-disposition': `attachment; filename="..__r_sum___ (1)_.html"; filename*=UTF-8''..%5C%22r%C3%A9sum%C3%A9%22%3B%20%281%29%27.html`,
      });
    }
    const { $file } = await put(ann, 'a,b', 'a.csv', 'text/csv; charset=Windows-1252; x=y');
    const { headers } = await stack.fetch(`/v1/files/${$file}`, { key: ann.key, method: 'HEAD' });
    expect([headers.get('content-type'), headers.get('content-length')]).toEqual([
      'text/csv; charset=windows-1252',
      '3',
    ]);
  });
});

describe('a mission', () => {
  test('passes files to its child and tools, and back, while their bytes are stored once', async () => {
    const text = marker();
    const [file, other] = [await put(ann, text), await put(ann)];
    const mission = await run(ann, delegator, { file, other });
    const { copy } = mission.result;
    expect(mission.result).toMatchObject({ sha: sha(text), copy: { name: 'copy of invoice.pdf', size: text.length } });
    expect(String(await bytesOf(ann, copy))).toBe(text);
    expect(await reads(copy, stack.client, bob)).toEqual(['ok', 404]);

    const [child] = await childrenOf(stack, mission);
    expect([await filesOf(mission), await filesOf(child)]).toEqual([
      [copy, other, file],
      [copy, file],
    ]);
    expect([await tablesWith(stack, text), await tablesWithBytes(text)]).toEqual([[], ['file_chunks']]);
    expect(historyText(await stack.histories(mission))).not.toMatch(new RegExp(`${text}|invoice`));

    await stack.client.missions.erase(mission.id);
    expect(await tablesWithBytes(text)).toEqual([]);
    expect(await stack.sql('select from files where made_by = $1', [child.id])).toEqual([]);
    for (const { $file } of [file, other, copy]) expect(await tablesWith(stack, $file)).toEqual([]);
  });

  test('keeps a file for as long as a fork or a hold needs it', async () => {
    const text = marker();
    const original = await run(ann, delegator, { file: await put(ann, text) });
    const fork = await stack.settled(await stack.client.missions.fork(original.id));
    expect(fork.result).toEqual(original.result);
    const hold = await stack.client.holds.place({ missionId: fork.id, reason: 'Audit' });
    expect(await statusOf(stack.client.missions.erase(original.id, { copies: true }))).toBe(409);
    await stack.client.missions.erase(original.id);
    expect((await Promise.all((await filesOf(fork)).map((file) => bytesOf(ann, file)))).map(String)).toEqual([
      text,
      text,
    ]);

    await stack.client.holds.release(hold.id);
    await stack.client.missions.erase(fork.id);
    expect(await tablesWithBytes(text)).toEqual([]);
  });

  test('shows an approver the file that they are asked about, and none of its others', async () => {
    const [invoice, contract, theirs] = [await put(ann), await put(ann), await put(fay, 'Corrected')];
    const mission = await run(ann, payer, { invoice, contract });
    expect([await reads(invoice, fay, bob), await reads(contract, fay)]).toEqual([['ok', 404], [404]]);
    expect(await statusOf(fay.files.list(mission.id))).toBe(404);

    const edit = (file) => fay.waits.decide(mission.waits[0].id, { decision: 'approve', input: { invoice: file } });
    await expect(edit(contract)).rejects.toMatchObject(refusal('input.invoice'));
    await expect(edit(await put(fay, 'x', 'a.txt', 'text/plain'))).rejects.toMatchObject(refusal('input.invoice.type'));
    await edit(theirs);
    expect((await stack.ended(mission)).result).toBe('Corrected');
    expect(await reads(theirs, fay, ann, bob)).toEqual(['ok', 'ok', 404]);
  });

  test('takes from an input, an answer, an event or a callback only what its sender may read, as it is stored', async () => {
    const [hidden, own] = [await put(bob), await put(ann)];
    const mission = await run(ann, collector, {}, { key: randomUUID() });
    await vi.waitUntil(async () => (await ann.missions.get(mission.id)).waits.length === 3, { timeout: 30_000 });
    const { id: question } = (await ann.missions.get(mission.id)).waits.find(({ kind }) => kind === 'answer');
    const callback = (result, key) =>
      stack.fetch(new URL(callbackUrls.get(mission.id)).pathname, { key, body: { result } });
    const ways = {
      'input.file': (file) => ann.missions.submit({ agent: 'collector', input: { file } }),
      value: (value) => ann.waits.decide(question, { decision: 'answer', value }),
      'value.0': (file) => ann.events.send({ name: 'signed', key: mission.key, value: [file] }),
    };
    for (const wrong of [hidden, { ...own, size: 1 }, { ...own, name: 'other.pdf' }, { ...own, $file: 'none' }]) {
      for (const [field, send] of Object.entries(ways)) await expect(send(wrong)).rejects.toMatchObject(refusal(field));
      expect(await problemOf(callback(wrong, ann.key))).toMatchObject({ errors: [{ field: 'result' }] });
    }
    const foreign = await stack.as('bob', ['member'], 'other');
    expect([(await callback(hidden, null)).status, (await callback(await put(foreign), foreign.key)).status]).toEqual([
      422, 422,
    ]);
    expect(await filesOf(mission)).toEqual([]);

    const signed = await put(ann);
    await ways.value(own);
    await ways['value.0'](signed);
    expect((await callback(hidden, bob.key)).status).toBe(202);
    expect((await stack.ended(mission)).result).toEqual([own, [signed], hidden]);
    expect(await reads(hidden, ann, bob)).toEqual(['ok', 404]);
  });

  test('gains no file by naming it, even one that its requester may read', async () => {
    const file = await put(ann);
    const other = await run(ann, collector, {});
    const mission = await run(ann, forger, { json: JSON.stringify(file), to: other.id });
    expect(mission).toMatchObject({ status: 'failed', error: { code: 'unknown_file' } });
    expect((await stack.ledger(mission, 'fact')).at(-1).result).toEqual([
      ...['invalid_input', 'unusable_result', 'unknown_file'],
      ...['invalid_input', 'unknown_file', 'invalid'],
    ]);
    expect([await filesOf(mission), await filesOf(other), await reads(file, fay, stack.client)]).toEqual([
      [],
      [],
      [404, 404],
    ]);
  });
});

describe('a message with files', () => {
  test('starts a mission with them, even in the words of an open one, and reaches it as a follow-up', async () => {
    const eve = await stack.as('eve');
    const [first, second, third] = await Promise.all([1, 2, 3].map(() => put(eve)));
    const send = (files, more) => eve.messages.send({ text: 'Please pay this invoice', files, ...more });
    await expect(send([await put(bob)])).rejects.toMatchObject(refusal('files.0'));
    const [one, two] = [await send([first]), await send([second])];
    expect([one.outcome, two.outcome]).toEqual(['started', 'started']);
    expect((await eve.missions.get(two.missionId)).input).toEqual({ goal: 'Please pay this invoice', files: [second] });

    // It is held for longer than an upload is kept, and then placed.
    expect(await send([third], { text: 'Thanks' })).toMatchObject({ outcome: 'held' });
    await expire(third);
    expect(await send(undefined, { text: '1' })).toMatchObject({ outcome: 'delivered', missionId: one.missionId });
    expect((await stack.ended({ id: one.missionId })).result).toEqual([third]);
    expect((await eve.messages.list(one.threadId)).items.map(({ kind, files }) => [kind, files])).toEqual([
      ['request', [first]],
      ['followUp', [third]],
      ['reply', undefined],
      ['result', [third]],
    ]);
    expect(await send([third], { text: 'Any news?', threadId: one.threadId })).toMatchObject({ outcome: 'started' });
  });

  test('answers a question that asks its sender for one', async () => {
    const gil = await stack.as('gil');
    const [mission, file] = [await run(gil, desk, { goal: 'Ask me' }), await put(gil)];
    expect(await gil.messages.send({ text: 'The taxi receipt from Monday', files: [file] })).toMatchObject({
      outcome: 'answered',
    });
    expect((await stack.ended(mission)).result).toEqual(file);
  });
});

test('an upload expires unless a mission or a kept event names it, and a file ends with its retention', async () => {
  const [texts, key] = [[marker(), marker()], randomUUID()];
  const [unused, paper, corrected, early] = await Promise.all([...texts, 'x', 'y'].map((text) => put(ann, text)));
  await ann.events.send({ name: 'later', key, value: early });
  const mission = await run(ann, planned, { paper });
  const correct = (client, value) => client.missions.correct(mission.id, { fact: 'paper', value });
  await expect(correct(stack.client, corrected)).rejects.toMatchObject(refusal('value'));
  const theirs = await put(stack.client, 'z', 'theirs.pdf');
  await correct(stack.client, theirs);
  expect(await (await stack.fetch('/metrics')).text()).toMatch(/^godwit_unattached_file_bytes [1-9]/m);

  await expire(unused, paper, early);
  // The worker's own sweep may have got there first, and not committed yet.
  await expect.poll(() => reads(unused, ann), { timeout: 30_000 }).toEqual([404]);
  expect([await tablesWithBytes(texts[0]), await filesOf(mission)]).toEqual([[], [theirs, paper]]);
  expect(await filesOf(await ann.missions.submit({ agent: 'collector', key }))).toEqual([early]);

  await stack.client.missions.cancel(mission.id);
  await stack.ended(mission);
  await stack.sql('update missions set expiry_due_at = now() where id = $1', [mission.id]);
  await vi.waitUntil(async () => (await rowsNamed('theirs.pdf')).length === 0, { timeout: 30_000 });
  expect(await tablesWithBytes(texts[1])).toEqual([]);
});
