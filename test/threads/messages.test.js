import { defineTool, z } from 'godwit';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { MAX_MESSAGE } from '../../domain/threads/thread.ts';
import { openDatabase } from '../../services/store/db/database.ts';
import { append } from '../../services/store/ledger/append.ts';
import { withMissionLocked } from '../../services/store/ledger/read.ts';
import { idsOf, problemOf, statusOf } from '../api/support.js';
import { counter } from '../fixtures/api-agents.ts';
import { calling, declareBothWays, startSharedModel } from '../support/model.js';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { listTests } from './list.js';
import { agents, channelsFor, checkEachArrivesOnce, newPeople, speaker } from './support.js';

const refunded = [];
const refund = defineTool({
  name: 'refund',
  description: 'Refund an order.',
  input: z.object({ order: z.string() }),
  approval: { from: ['manager'], deadline: '3d' },
  run: (_input, { missionId }) => refunded.push(missionId),
});

let model;
let stack;
beforeAll(async () => {
  model = await startSharedModel();
  const declared = declareBothWays({ support: { tools: ['refund'] } });
  const config = {
    models: { default: model.settings('openai') },
    agents: declared,
    channels: {
      ...channelsFor([...agents.map(({ name }) => name), ...Object.keys(declared), 'counter']),
      default: { agent: 'echo-stepwise' },
    },
    engine: { historyLimit: 40 },
  };
  stack = await startStack({ agents: [...agents, refund, counter], config });
});
afterAll(() => Promise.all([stack.stop(), model.close()]));

const approve = async (client, mission) => {
  await client.waits.decide(mission.waits[0].id, { decision: 'approve' });
  return stack.ended(mission);
};
const lines = (messages) => messages.map(({ kind, text }) => (kind === 'reply' ? kind : `${kind}: ${text}`));

describe('the list of threads', () => listTests(() => stack));

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const [support, gated, asker, recall] = ['support', 'gated', 'asker', 'recall'].map((name) => `${name}-${execution}`);

  test('"any news?" during a wait finds the same mission, asks nobody again, and is not consent', async () => {
    const { ann, max } = await newPeople(stack);
    const { goal, requests } = model.script([calling('refund', { order: 'A-1' }), 'Refunded.'], 'Refund order A-1');
    const mission = await ann.start(goal, support);
    const { id: missionId, threadId, waits } = mission;

    const news = await ann.say('Any news?', { channel: support });
    expect(news).toMatchObject({ outcome: 'delivered', missionId, threadId });
    for (const part of ['Max Lindqvist', waits[0].deadline.slice(0, 16).replace('T', ' '), 'Refund an order.'])
      expect(news.reply).toContain(part);
    expect((await ann.say('yes, approve it', { channel: support })).reply).toContain('does not approve');
    expect(await ann.say('Please refund order A-1', { channel: support })).toMatchObject({ missionId });
    const consent = await max.say('Approved, go ahead', { channel: support });
    expect(consent).toMatchObject({
      outcome: 'told',
      missionId,
      reply: expect.stringContaining(`approve ${waits[0].id}`),
    });
    expect(consent.reply).not.toContain(goal);

    expect(idsOf(await ann.missions.list())).toEqual([missionId]);
    expect((await ann.waits.list()).items).toEqual(waits);
    expect([requests.length, refunded.includes(missionId)]).toEqual([1, false]);

    expect((await approve(max, mission)).result).toEqual({ answer: 'Refunded.' });
    expect(refunded.filter((id) => id === missionId)).toHaveLength(1);
    expect(requests[1].messages.at(-1).text).toMatch(/Any news\?\nyes, approve it\nPlease refund order A-1$/);
    expect(await ann.say('Any news?', { threadId })).toMatchObject({
      outcome: 'told',
      reply: expect.stringContaining('Refunded.'),
    });
  });

  test('a side question is answered while the wait stays open, and a later turn knows what was found', async () => {
    const { ann, max } = await newPeople(stack);
    const first = model.script([calling('refund', { order: 'B-2' }), 'Refunded.', 'It is open.'], 'Refund order B-2');
    const mission = await ann.start(first.goal, support);
    const { threadId, waits } = mission;
    async function ask(text) {
      const { outcome, missionId: id } = await ann.say(text, { threadId, channel: recall });
      expect(outcome).toBe('started');
      return (await stack.ended({ id })).result;
    }

    expect((await ask('Why does that need approval?')).open).toMatchObject([{ missionId: mission.id }]);
    expect((await ann.waits.list()).items).toEqual(waits);
    await approve(max, mission);
    expect(JSON.stringify(await ask('Why?'))).not.toContain('The tool refund');

    const { missionId: id } = await ann.say('What is the status of ticket OPS-12?', { threadId });
    expect((await stack.ended({ id })).result).toEqual({ answer: 'It is open.' });
    expect(first.requests[2].messages[0].text).toMatch(/The tool refund, given \{"order":"B-2"\}, returned: \d/);
  });

  test('messages sent twice with their keys arrive once and in order, across continue-as-new', () =>
    checkEachArrivesOnce(stack, execution, 24));

  test('3 MB is refused with 413, and awkward text reaches the agent and the thread unchanged', async () => {
    const { ann, max } = await newPeople(stack);
    const odd = 'nul \0 lone \ud800 C:\\new \\u0000';
    const mission = await ann.start(`${'😀'.repeat(70)}${odd}`, gated);
    const { threadId } = mission;
    expect(await statusOf(ann.say('x'.repeat(3_000_000), { threadId }))).toBe(413);
    const texts = [odd, '😀'.repeat(MAX_MESSAGE / 2)];
    for (const text of texts) expect((await ann.say(text, { threadId })).reply).toMatch(/^About "(😀)+…":/u);
    await max.say(odd, { threadId });
    expect((await approve(max, mission)).result).toEqual(texts);
    const followUps = (await ann.thread(threadId)).filter(({ kind }) => kind === 'followUp');
    expect(followUps.map(({ text }) => text)).toEqual([...texts, odd]);

    const { earlier } = (await ann.start('Again', recall, { threadId })).result;
    expect(earlier[1].text).toBe(odd);
    expect(earlier[2].text).toMatch(/^(😀){1999}…$/u);
  });

  test('text answers a question once it fits, and a later mission on the thread sees the conversation', async () => {
    const { ann } = await newPeople(stack);
    const mission = await ann.start('Book my holiday', asker);
    const { threadId } = mission;
    for (const text of ['Any news?', '45']) {
      expect((await ann.say(text)).reply).toContain('with a whole number, at most 30');
    }
    const answered = await ann.say('12 days please', {}, 'answer');
    expect(answered).toMatchObject({ outcome: 'answered', missionId: mission.id });
    expect((await stack.ended(mission)).result).toBe(12);
    expect(await ann.say('12 days please', {}, 'answer')).toEqual(answered);

    const messages = await ann.thread(threadId);
    expect(lines(messages)).toEqual([
      ...[
        'request: Book my holiday',
        'question: How many days?',
        'followUp: Any news?',
        'reply',
        'followUp: 45',
        'reply',
      ],
      ...['answer: 12', 'reply', 'result: 12'],
    ]);
    expect(messages[0]).toMatchObject({ role: 'user', by: ann.id, via: 'admin', channel: asker });
    expect(await ann.thread(threadId, 1)).toEqual(messages);

    const next = await stack.settled(await ann.missions.submit({ agent: recall, input: { text: 'And?' }, threadId }));
    const said = messages.filter(({ kind }) => kind !== 'reply').map(({ role, text }) => ({ role, text }));
    expect(next.result).toEqual({ earlier: said, open: [] });
  });

  test('an unrelated question in mid-wait goes to an agent that is told what is open', async () => {
    const { ann } = await newPeople(stack);
    const waiting = await ann.start('I need a new laptop', gated);
    const { goal, requests } = model.script(['Thirty.'], 'How many days of leave do I get?');
    const asked = await ann.say(goal, { channel: support });
    expect(asked.threadId).not.toBe(waiting.threadId);
    expect((await stack.ended({ id: asked.missionId })).result).toEqual({ answer: 'Thirty.' });
    expect(requests[0].messages[0].text).toMatch(/I need a new laptop.*Max Lindqvist/);
    expect(await stack.ledger(waiting, 'message')).toEqual([]);
  });
});

describe.concurrent('routing', () => {
  const channel = 'gated-stepwise';
  const delivered = async (mission) => (await stack.ledger(mission, 'message')).map(({ text }) => text);

  test('where several missions could match it asks which, and holds the text until it is told', async () => {
    const { ann } = await newPeople(stack);
    const [laptop, desk] = [await ann.start('I need a laptop', channel), await ann.start('I need a desk', channel)];
    const asked = await ann.say('Make it blue \0', {}, 'ask');
    expect(asked).toMatchObject({
      outcome: 'held',
      missionId: null,
      reply: expect.stringMatching(/1\. .*laptop.*\n2\. .*desk/),
    });
    expect((await ann.say('7')).reply).toBe(asked.reply);
    expect([await delivered(laptop), await delivered(desk)]).toEqual([[], []]);
    expect(await ann.say('2')).toMatchObject({ outcome: 'delivered', missionId: desk.id });
    expect(await ann.say('Make it blue \0', {}, 'ask')).toEqual(asked);

    await ann.say('Cancel that');
    expect(await ann.say('the laptop one')).toMatchObject({ missionId: laptop.id });
    expect([await delivered(laptop), await delivered(desk)]).toEqual([
      ['Cancel that', 'the laptop one'],
      ['Make it blue \0'],
    ]);
    expect((await ann.missions.list()).items).toHaveLength(2);
    expect(JSON.stringify(await stack.sql('select reply from requests where subject = $1', [ann.id]))).not.toMatch(
      /laptop|blue/,
    );
  });

  test("a button's choice places held text on its thread, and is never taken for anything else", async () => {
    const { ann } = await newPeople(stack);
    const { id: laptop, threadId } = await ann.start('I need a laptop', channel);
    await ann.start('I need a desk', channel, { threadId });
    await ann.say('Make it blue', { threadId });
    expect(await statusOf(ann.say('1', { choice: 'another' }))).toBe(409);
    expect(await ann.say('2', { choice: laptop })).toMatchObject({ outcome: 'delivered', missionId: laptop });
    expect(await statusOf(ann.say('1', { choice: laptop }))).toBe(409);
    await ann.say('Make it red', { threadId, channel: 'portal' });
    const { missionId: id } = await ann.say('new', { choice: 'new' });
    expect(await stack.ledger({ id }, 'started')).toMatchObject([{ threadId, agent: channel, channel: 'portal' }]);
    expect(await delivered({ id: laptop })).toEqual(['Make it blue']);
  });

  test('held text outlasts another subject, and is then placed only by a choice', async () => {
    const { ann } = await newPeople(stack);
    const [laptop] = [await ann.start('I need a laptop', channel), await ann.start('I need a desk', channel)];
    await ann.say('Cancel that');
    expect((await ann.say('Where is the Oslo office?')).outcome).toBe('started');
    await ann.say('Any news on the laptop?');
    expect(await delivered(laptop)).toEqual(['Any news on the laptop?']);
    expect((await ann.say('Make it blue')).reply).toContain('2 messages of yours are held');
    const { missionId: id } = await ann.say('new');
    expect((await stack.ended({ id })).result).toBe('You said: Cancel that\nMake it blue');
  });

  test('an automatic message answers nothing, starts nothing and gets no reply', async () => {
    const { ann, max } = await newPeople(stack);
    const mission = await ann.start('Book my holiday', 'consult-stepwise');
    const { id: missionId, threadId } = mission;
    const sent = [await max.say('Away', { threadId, automatic: true }), await max.say('Away', { automatic: true })];
    expect(sent).toEqual([
      { outcome: 'ignored', missionId, threadId },
      { outcome: 'ignored', missionId: null, threadId: null },
    ]);
    expect((await ann.waits.list()).items).toEqual(mission.waits);
    expect([(await max.missions.list()).items, await delivered(mission)]).toEqual([[], []]);
    expect(lines(await ann.thread(threadId)).at(-1)).toBe('followUp: Away');

    const doubt = await max.say('Priya from the Oslo team\n\nSent from my iPhone');
    expect(doubt).toMatchObject({ outcome: 'held', reply: expect.stringContaining('Is this for "Who covers?"') });
    expect((await max.say('1')).outcome).toBe('answered');
    expect((await stack.ended(mission)).result).toBe('Priya from the Oslo team');
  });

  test('messages that race from one sender start the work once', async () => {
    const { ann } = await newPeople(stack);
    const sent = await Promise.all(Array.from({ length: 8 }, () => ann.say('Refund order A-1', { channel })));
    expect(sent.map(({ outcome }) => outcome).sort()).toEqual([...Array(7).fill('delivered'), 'started']);
    expect((await ann.missions.list()).items).toHaveLength(1);
  });

  // It holds a lock while it watches from another session, and PGlite has only one.
  test.skipIf(inject('databaseEngine') === 'pglite')(
    'a message whose mission ends as it arrives starts another on the thread',
    async ({ expect, onTestFinished }) => {
      const { ann } = await newPeople(stack);
      const mission = await ann.start('I need a laptop', channel);
      const db = openDatabase(stack.env.DATABASE_URL, { debug() {} }, { size: 1 });
      onTestFinished(() => db.destroy());
      let sending;
      await withMissionLocked(db, mission.id, async (tx) => {
        const { pid } = await tx.selectNoFrom((eb) => eb.fn('pg_backend_pid').as('pid')).executeTakeFirst();
        sending = ann.say('Make it blue', { channel: 'recall-stepwise' });
        const blocked = () => stack.sql('select 1 from pg_stat_activity where $1 = any(pg_blocking_pids(pid))', [pid]);
        await expect.poll(blocked, { timeout: 8000 }).toHaveLength(1);
        await append(tx, mission.id, [{ kind: 'ended', status: 'completed', result: 'Ordered.' }]);
      });
      const sent = await sending;
      expect(sent).toMatchObject({ outcome: 'started', threadId: mission.threadId });
      const { input, result } = await stack.ended({ id: sent.missionId });
      expect([input.text, result.earlier.at(-1).text]).toEqual(['Make it blue', 'Ordered.']);
    },
  );
});

describe.concurrent('rights', () => {
  test("naming someone else's thread reveals nothing, and reaches none of their missions", async () => {
    const { ann } = await newPeople(stack);
    const mission = await ann.start('Raise my salary', 'gated-stepwise');
    const { threadId } = mission;
    for (const stranger of [speaker(await stack.as('eve')), speaker(await stack.as(ann.id, ['admin'], 'other'))]) {
      expect(await statusOf(stranger.messages.list(threadId))).toBe(404);
      const sent = await stranger.say('Any news?', { threadId, channel: 'recall-stepwise' });
      expect(sent).toEqual({ outcome: 'started', threadId, missionId: expect.any(String) });
      expect((await stranger.missions.get(sent.missionId, { wait: 60 })).result).toEqual({ earlier: [], open: [] });
      expect(JSON.stringify(await stranger.thread(threadId))).not.toContain('salary');
    }
    expect(lines(await ann.thread(threadId))).toEqual(['request: Raise my salary']);
  });

  test('a reader is told where a mission stands, and only an operator also steers it', async () => {
    const { ann, max } = await newPeople(stack);
    const mission = await ann.start('I need a laptop', 'gated-stepwise');
    const { threadId } = mission;
    const [reader, operator] = [
      speaker(await stack.as('rae', ['audit'])),
      speaker(await stack.as('olu', ['operator'])),
    ];
    const told = await reader.say('Make it two', { threadId });
    expect(told).toMatchObject({ outcome: 'told', reply: expect.stringMatching(/Max Lindqvist.*not passed on/s) });
    await operator.say('Make it grey', { threadId });
    expect((await approve(max, mission)).result).toEqual(['Make it grey']);
    const { earlier } = (await ann.start('Again', 'recall-stepwise', { threadId })).result;
    expect(earlier.slice(1, -1)).toEqual([{ role: 'user', text: 'From olu: Make it grey' }]);
  });

  test("a wait's owner can answer its question, and sees nothing else of the mission", async () => {
    const { ann, max } = await newPeople(stack);
    const mission = await ann.start('I am away for surgery', 'consult-stepwise');
    expect((await ann.say('Nobody needs to', { threadId: mission.threadId })).outcome).toBe('delivered');
    const replies = [await max.say('Any news?'), await max.say('Priya will')];
    expect(replies.map(({ outcome }) => outcome)).toEqual(['told', 'answered']);
    expect(JSON.stringify(replies)).not.toContain('surgery');
    expect(await statusOf(max.messages.list(mission.threadId))).toBe(404);
    expect((await stack.ended(mission)).result).toBe('Priya will');
  });

  test('a message that cannot be taken is refused with the cause', async () => {
    const refusal = (body, key) => problemOf(stack.fetch('/v1/messages', { body, key }));
    expect(await refusal({ text: ' \n' })).toMatchObject({ status: 422, detail: 'text: must not be blank' });
    expect((await refusal({ text: 'Count', channel: 'counter', newSubject: true })).detail).toMatch(
      /counter.*one required field/,
    );
    expect((await refusal({ text: 'Hello' }, (await stack.as('guest', ['audit'])).key)).status).toBe(403);
    expect((await problemOf(stack.fetch('/v1/threads/x/messages?cursor=1'))).status).toBe(422);
  });
});

test('the command line sends a message to the default channel, and lists its thread', async () => {
  const { stdout } = await stack.cli('messages', 'send', 'Good', 'day', '--thread', 'cli', '--channel', 'constructor');
  await stack.ended({ id: /^Started mission (\S+) on thread cli/.exec(stdout)[1] });
  expect((await stack.cli('messages', 'list', 'cli')).stdout).toMatch(
    /request +admin +Good day\n.*result +You said: Good day/,
  );
});
