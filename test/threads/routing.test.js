import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { replyToFollowUp } from '../../domain/threads/auto-reply.ts';
import { ownWords } from '../../domain/threads/own-words.ts';
import { describeWanted, readAnswer } from '../../domain/threads/parse-answer.ts';
import { findAnswer, readChoice, route } from '../../domain/threads/routing.ts';

const now = Date.parse('2026-03-02T10:00:00Z');
const sender = { tenant: 'default', subject: 'ann', name: 'Ann Okafor', roles: ['member', 'finance'] };

const mission = (id, request, more) => ({
  ...{ missionId: id, threadId: `thread-${id}`, relation: 'requester', agent: 'support', status: 'waiting' },
  ...{ request, waits: [], ...more },
});
const wait = (kind, reason, more) => ({ kind, label: kind, reason, owners: ['user:ann'], deadline: null, ...more });
const ended = (open, agoMs = 3_600_000) => ({
  ...open,
  status: 'completed',
  ended: { at: new Date(now - agoMs).toISOString(), outcome: 'Done.' },
});

const refund = mission('refund', 'Please refund order A-1, it arrived broken. It cost 500 euros.');
const laptop = mission('laptop', 'I need a new laptop');

function routed(text, missions, more) {
  const found = route({ text, ...more }, { sender, missions, now });
  if (found.to === 'ask') return found.choices.map(({ missionId }) => missionId);
  return found.to === 'mission' ? found.mission.missionId : `new ${found.threadId ?? 'thread'}`;
}

describe('with one mission open', () => {
  test.each([
    ...['Any news?', 'any update', 'Status?', 'hello?', '??', 'Is it done yet?', 'How’s it going?', 'ping'],
    ...["Hi, I'm getting worried, has there been any progress?", 'Where is my money?', 'When will the refund arrive?'],
    ...['What is taking so long?', 'Who has to approve the refund?', 'Any news on a1?', 'What about A-1?'],
    ...['ok', 'Thanks!', '👍', 'yes, approve it', 'My manager said it is fine, go ahead', 'no'],
    ...['make it 50 instead', 'Cancel that', 'Can you send it to my other card?', 'Sorry, I meant order A-2'],
    ...[
      'I forgot to mention the box was wet',
      'Refund order A-1',
      'please refund my order',
      'The parcel arrived broken',
    ],
  ])('"%s" is a follow-up', (text) => expect(routed(text, [refund])).toBe('refund'));

  test.each([
    ...['Please refund order A-2, it arrived broken.', 'Refund order 4471', 'Any news on ticket 88?'],
    ...['How many days of annual leave do I get?', 'What is the refund policy?', 'Who approves travel expenses?'],
    ...['Thanks! Where is the Oslo office?', 'Is it possible to carry over leave?', 'Who is my manager?'],
    ...['What is the status of the billing service?', 'My laptop is broken, please replace it', 'Order me a monitor'],
    ...[
      'Book a room for this Friday',
      'Ask IT for a headset',
      'New request: refund order A-1',
      'Wie viele Urlaubstage habe ich?',
    ],
  ])('"%s" is a new subject', (text) => expect(routed(text, [refund])).toBe('new thread'));

  test('any text sent again is a follow-up, unless the caller says that it is new', () => {
    const property = fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (text) => {
      const missions = [laptop, mission('same', text)];
      expect([routed(text, missions), routed(text, missions, { newSubject: true })]).toEqual(['same', 'new thread']);
    });
    fc.assert(property, { seed: 4, numRuns: 300 });
  });

  test('an input of several fields is found by its values', () => {
    const missions = [mission('json', '{"order":"17","amount":40}')];
    expect(['Refund order 17', 'Refund order 18'].map((text) => routed(text, missions))).toEqual([
      'json',
      'new thread',
    ]);
  });
});

describe('with several open', () => {
  const other = mission('other', 'Refund order B-7');
  test.each([
    ['Any news?', ['refund', 'other', 'laptop']],
    ['yes, go ahead', ['refund', 'other', 'laptop']],
    ['Any news on the refund?', ['refund', 'other']],
    ['Any news on my laptop?', 'laptop'],
    ['the laptop one', 'laptop'],
    ['B-7', 'other'],
    ['Refund order C-3', 'new thread'],
  ])('"%s" goes to %j', (text, expected) => expect(routed(text, [laptop, other, refund])).toEqual(expected));

  test('a choice is a bare number, an ordinal or "new"', () => {
    const texts = ['2', '#2.', 'the second one', '2nd please', 'Neither', '2 laptops', 'thanks', '500'];
    expect(texts.map(readChoice)).toEqual([2, 2, 2, 2, 'new', undefined, undefined, undefined]);
  });
});

describe('after a mission has ended', () => {
  test.each([
    ['Any news?', [ended(refund)], 'refund'],
    ['Any news?', [laptop, ended(refund)], 'laptop'],
    ['Any news on the refund?', [laptop, ended(refund)], 'refund'],
    ['Make it 50 instead', [ended(refund)], 'new thread-refund'],
    ['I need a new laptop', [ended(laptop, 1000)], 'laptop'],
    ['I need a new laptop', [ended(laptop)], 'new thread-laptop'],
    ['Who is on call?', [ended(laptop)], 'new thread'],
  ])('"%s", case %#', (text, missions, expected) => expect(routed(text, missions)).toBe(expected));

  test('its thread gives the outcome to an enquiry, and a new mission to anything else', () => {
    const onThread = (text) => routed(text, [ended(refund)], { threadId: 't' });
    for (const text of ['Any news?', 'Is it done yet?', 'hello?', 'Status?', 'Any news on my refund?'])
      expect(onThread(text), text).toBe('refund');
    for (const text of [
      ...['yes', 'Any news on order B-7?', 'When will the office reopen?', 'Why?', 'How long?', 'Where is it?'],
      ...['What is the status of ticket OPS-12?', 'What is the status of A-1?', 'Warum?', '为什么？', 'Really?'],
    ])
      expect(onThread(text), text).toBe('new t');
  });

  test('without a thread too, a question about the answer reaches the agent', () => {
    const asked = ended(mission('asked', 'What is the status of ticket OPS-12?'));
    expect(routed('Why?', [ended(refund)])).toBe('new thread-refund');
    expect(routed('What is the status of ticket OPS-12?', [ended(laptop)])).toBe('new thread');
    expect(routed(asked.request, [asked])).toBe('new thread-asked');
  });
});

describe('while an approval is open', () => {
  const gated = { ...refund, waits: [wait('approval', 'Refund an order.', { owners: ['user:max'] })] };
  const onThread = (text, missions = [gated]) => routed(text, missions, { threadId: 't' });

  test.each([
    ...['Why?', 'Why does it need approval?', 'What is the refund policy?', 'What is the status of ticket OPS-12?'],
    ...['Where is my payslip?', 'Can you book me a room?', 'Wie viele Urlaubstage habe ich?', '¿Por qué', '为什么？'],
  ])('"%s" is a side question, with a mission of its own', (text) => expect(onThread(text)).toBe('new t'));

  test.each([
    ...['Any news?', 'Any news on the refund?', 'What about A-1?', 'Who has to approve it?', 'How long will it take?'],
    ...['Make it 50 instead', 'Can you send it to my other card?', 'Thanks', 'Can you refund order A-1?'],
  ])('"%s" goes to the waiting mission', (text) => expect(onThread(text)).toBe('refund'));

  test('without a thread, a side question joins the thread that it is about', () => {
    expect(routed('Why does it need approval?', [gated])).toBe('new thread-refund');
    expect(routed('When will the refund be paid?', [gated])).toBe('refund');
  });

  test('a question goes to a mission that can read it now, and inquiry reads none', () => {
    expect(onThread('Why?', [{ ...gated, waits: [...gated.waits, wait('message', 'Go on.')] }])).toBe('refund');
    const moving = mission('moving', 'What is the policy?', { status: 'running' });
    expect(onThread('And in Oslo?', [moving, gated])).toBe('moving');
    expect(onThread('And in Oslo?', [{ ...moving, agent: 'inquiry' }, gated])).toBe('new t');
  });
});

describe('questions and approvals', () => {
  const asking = (schema) => ({ ...laptop, waits: [wait('answer', 'Which size?', { schema })] });

  test('a request that fits none of its choices is not taken as an answer in silence', () => {
    const sized = asking({ enum: ['small', 'large'] });
    expect(routed('I need to buy a monitor for 300', [sized])).toEqual(['laptop']);
    expect(routed('Please make the laptop purple', [sized])).toBe('laptop');
    // Nothing marks a bare command as a request, so the reply gives the way out.
    const reply = (open) => replyToFollowUp('Book me a room', open, { sender, now }, true);
    expect([sized, laptop].map((open) => reply(open).includes('"New request:"'))).toEqual([true, false]);
  });
  const answered = (text, schema) => findAnswer(text, asking(schema), { sender, now })?.value;

  test('an answer goes to the mission that asked', () => {
    expect(routed('14 inches', [refund, asking({ type: 'number' })])).toBe('laptop');
    expect(routed('purple', [refund, asking({ enum: ['small', 'large'] })])).toBe('laptop');
    expect(routed('The biggest', [refund, asking()])).toBe('laptop');
    expect(routed('Whichever the design team has', [asking()], { threadId: 't' })).toBe('laptop');
    expect(routed('Book 3 days of annual leave', [asking({ type: 'number' })])).toBe('new thread');
  });

  test.each([
    'Whichever the design team has',
    'Book me a room for Friday',
    'Please order lunch',
    '请帮我预订周五的会议室',
  ])('without a thread, "%s" could be an answer or a request, so the sender is asked', (text) =>
    expect(routed(text, [refund, asking()])).toEqual(['laptop']),
  );

  test.each([
    'Any news?',
    'still waiting',
    'Who is on call today?',
    'I need a new laptop',
    'thanks',
    'Can you explain?',
  ])('"%s" is not an answer, even where any text would fit', (text) => expect(answered(text)).toBeUndefined());

  test("someone else's mission takes an approver's consent, but not their own requests", () => {
    const approval = wait('approval', 'Refund a laptop', { owners: ['role:finance'], requester: 'bob' });
    const theirs = mission('theirs', 'Refund a laptop', { relation: 'owner', waits: [approval] });
    expect(routed('approve it', [refund, theirs])).toBe('theirs');
    expect(routed('Any news?', [refund, theirs])).toBe('refund');
    expect(routed('Refund a laptop', [theirs])).toBe('new thread');
    const toRole = { ...theirs, waits: [wait('answer', 'Which cost centre?', { owners: ['role:finance'] })] };
    expect(routed('Book a room', [toRole])).toBe('new thread');
  });

  const number = { type: 'number', maximum: 5000 };
  const size = { enum: ['small', 'large', 'extra large'] };
  const wrapped = { type: 'object', required: ['days'], properties: { days: { type: 'integer' } } };
  const pair = { type: 'object', required: ['a', 'b'] };
  test.each([
    [
      number,
      { '1,200.50': 1200.5, '40.': 40, '-3': -3, '2 laptops please': 2, '1 Laptop': 1, '3, thanks!': 3 },
      [
        ...[
          '1,5',
          '5k',
          '2 thousand',
          '4 or 5',
          'not 4',
          '9000',
          'A-1',
          'about 40',
          '2 boxes',
          '1.200',
          '$12',
          '11 January',
        ],
        ...['Out of office until January 11.', 'Bis 11 Januar abwesend', 'Nicht 4', '不是 4', 'Call me at 5'],
      ],
    ],
    [{ type: 'boolean' }, { 'Yes please!': true, nope: false }, ['👎 ok', 'yes but later', 'no idea', 'maybe']],
    [
      size,
      { LARGE: 'large', 'Extra-large.': 'extra large', 'the small one': 'small' },
      ['not small', 'small or large', 'nicht large', 'We had a large outage'],
    ],
    [
      { type: 'string', format: 'email' },
      { 'ann@example.com, please.': 'ann@example.com' },
      ['my usual', 'Away, so write to bob@example.com'],
    ],
    [{ type: 'string' }, { ' 42 ': '42', 'C:\\new': 'C:\\new' }, ['hello', '👍', 'Danke', 'never mind']],
    [{ enum: ['A+', 'B', 5] }, { 'a+': 'A+', 5: 5 }, ['A-', '-5', 'B+']],
    [wrapped, { '3 days': { days: 3 }, '{"days":4}': { days: 4 } }, ['2.5']],
    [pair, { '{"a":1,"b":2}': { a: 1, b: 2 } }, ['1 and 2']],
  ])('text is read against %j', (schema, read, unclear) => {
    const answer = (text) => readAnswer(text, schema, 'How many laptops?');
    for (const [text, value] of Object.entries(read)) expect(answer(text), text).toEqual({ value });
    for (const text of unclear) expect(answer(text), text).toBeUndefined();
  });

  test.each([
    '\n\nOn Monday, Godwit wrote:\n> How many days?',
    '\nOn Monday, Godwit wrote: > How many days?',
    '\r\n\r\nOn Mon, 2 Mar 2026 at 10:00, Godwit <godwit@example.com> wrote:\r\nHow many days?',
    '\n\n2026年3月2日 Godwit <godwit@example.com>:\n\n> How many days?',
    '\n\nFrom: Godwit\nSent: Monday, 2 March 2026\nTo: Ann\nSubject: Leave\n\nHow many days?',
    '\n\n-----Original Message-----\nFrom: Godwit',
    '\n\n-- \nAnn Okafor\n+31 20 555 0100',
    '\n\nThanks,\nAnn',
    '\n\nKind regards,\n\nAnn van Dijk\nFinance, floor 3',
    '\n\nSent from my iPhone',
    '\n\nOn Mon, 2 Mar 2026 at 10:00, Godwit <godwit@example.com>\nwrote:\n\n> How many days?',
    '\n\nAnn Okafor\nDispatcher, Leeds\n+44 113 496 0000',
    '\nThanks, Ann',
    '\n\n发件人：Godwit\n发送时间：2026年3月2日\n收件人：Ann\n主题：请假',
  ])('the answer above %j is read without it', (rest) => {
    expect([answered(`12${rest}`, number), answered(`Priya${rest}`)]).toEqual([12, 'Priya']);
    expect(routed(`12${rest}`, [refund, asking(number)])).toBe('laptop');
  });

  test("an answer below a quotation is read, and text that only looks like a signature is the sender's own", () => {
    expect(answered('On Monday, Godwit wrote:\n> How many days?\n\n12', number)).toBe(12);
    for (const text of [
      '2\nThanks\nActually make that 3',
      'Route:\nFrom: Oslo\nTo: Bergen',
      '> 5 days',
      '12\n--\nsorry, 13',
    ])
      expect(ownWords(text)).toBe(text);
  });

  test('a currency sign goes with an amount', () => {
    expect(readAnswer('€1,200.50', number, 'How much was it?')).toEqual({ value: 1200.5 });
  });

  test('what is wanted is said in words', () => {
    expect([number, size, wrapped].map((schema) => describeWanted(schema))).toEqual([
      'a number, at most 5000',
      'one of: small, large, extra large',
      'a whole number',
    ]);
  });
});
