import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { plainCard, split } from '../../domain/chat/text.ts';
import { cardOf } from '../../domain/view/card.ts';
import { decisionOf, readToken } from '../../domain/view/press.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { openChannels } from '../../services/chat/channel.ts';
import { toMessage } from '../../services/chat/slack/blocks.ts';
import { readPayload } from '../../services/chat/slack/events.ts';
import { readActivity } from '../../services/chat/teams/activities.ts';
import { toActivity } from '../../services/chat/teams/cards.ts';
import { toMessages, toTemplate } from '../../services/chat/whatsapp/messages.ts';
import { readWebhook } from '../../services/chat/whatsapp/webhook.ts';
import { createLog } from '../../services/log.ts';
import { inPackage } from '../../services/package.ts';
import { sharedData } from '../support/shared-data.js';
import { readSlackMessage } from './slack.js';
import { readTeamsActivity } from './teams.js';
import { readWhatsAppMessage, TEMPLATE } from './whatsapp.js';

const recordings = sharedData('chat-recordings');
const recorded = (name) => JSON.parse(readFileSync(join(recordings, `${name}.json`), 'utf8'));

describe.skipIf(!recordings)('recorded webhooks are understood', () => {
  test('of Slack', async () => {
    const eventsOf = async (payload, bot = 'U00FAKEBOT01') =>
      (await readPayload(payload, async () => ({ id: payload.team_id ?? payload.team.id, bot }))).events;
    const [direct, thread, actions] = ['direct', 'thread', 'actions'].map((name) => recorded(`slack-${name}`));
    expect(await eventsOf(direct.directDM, direct.botUserId)).toMatchObject([
      {
        kind: 'message',
        text: 'hello hello',
        account: 'U0ADXQT6CRW',
        shared: false,
        place: { conversation: direct.dmChannelId },
      },
    ]);
    expect(await eventsOf(direct.followUp, 'U0ADXQT6CRW')).toEqual([]);
    const [[mention], [followUp]] = [await eventsOf(thread.mention), await eventsOf(thread.followUp)];
    expect(mention).toMatchObject({
      text: 'Hey',
      shared: true,
      overheard: false,
      place: { thread: '1767224888.280449' },
    });
    expect(followUp).toMatchObject({ text: 'Hi', overheard: true, thread: mention.thread });
    expect(await eventsOf(actions.mention)).toMatchObject([{ text: 'Test' }]);
    for (const name of ['action', 'reaction', 'staticSelectAction', 'radioButtonsAction'])
      expect(await eventsOf(actions[name])).toEqual([]);
    const ours = { ...actions.action, actions: [{ ...actions.action.actions[0], value: 'approve:1:w' }] };
    expect(await eventsOf(ours)).toMatchObject([{ kind: 'press', token: 'approve:1:w', account: 'U00FAKEUSER1' }]);
  });

  test('of Teams', () => {
    const eventsOf = (activity) =>
      readActivity(activity, { service: activity.serviceUrl, tenantId: activity.conversation.tenantId }).events;
    const [direct, thread, actions] = ['direct', 'thread', 'actions'].map((name) => recorded(`teams-${name}`));
    expect(eventsOf(direct.dmMessage)).toMatchObject([
      { text: 'Hey', shared: false, place: { conversation: direct.dmConversationId } },
    ]);
    const [[mention], [request]] = [eventsOf(direct.mention), eventsOf(direct.dmRequest)];
    expect(mention).toMatchObject({
      text: 'Hey',
      shared: true,
      overheard: false,
      handles: expect.arrayContaining([direct.mention.from.aadObjectId]),
    });
    expect(request).toMatchObject({ text: 'dm me', overheard: true, thread: mention.thread });
    expect([thread.mention, thread.followUp].flatMap(eventsOf)).toMatchObject([
      { text: 'Hey', shared: true },
      { text: 'Hi', overheard: true },
    ]);
    expect([actions.mention, actions.action, actions.reaction].flatMap(eventsOf)).toMatchObject([{ text: 'Test' }]);
    expect(eventsOf({ ...actions.action, value: { token: 'reject:1:w', comment: 'No' } })).toMatchObject([
      { kind: 'press', comment: 'No' },
    ]);
  });

  test('of WhatsApp', () => {
    const { phoneNumberId, firstMessage, secondMessage, statusUpdate } = recorded('whatsapp');
    expect(
      [firstMessage, secondMessage, statusUpdate].flatMap((body) => readWebhook(body, phoneNumberId, 1772998060_000)),
    ).toMatchObject([
      { kind: 'message', text: 'What is Vercel?', account: '15550002222', at: 1772998024_000 },
      { kind: 'message', text: 'Tell me more' },
    ]);
  });
});

test("Slack's markup is undone, so the agent reads what was typed", async () => {
  const text =
    '<@B1> mail <mailto:a@example.com|a@example.com> &amp; <@U2> in <#C1|ops>: <https://example.com/a|this> &lt;b&gt; &amp;lt;';
  const event = { type: 'app_mention', user: 'U1', channel: 'C1', ts: '1', text };
  const { events } = await readPayload({ type: 'event_callback', team_id: 'T', event }, async () => ({
    id: 'T',
    bot: 'B1',
  }));
  expect(events[0].text).toBe('mail a@example.com & @U2 in #ops: this (https://example.com/a) <b> &lt;');
});

const reader = { subject: 'max', roles: [] };
const context = { reader, agent: 'support', now: 0, url: 'https://godwit.example/portal/inbox/w' };
const waitFor = (more) => ({
  ...{
    id: 'w',
    kind: 'approval',
    label: 'refund',
    reason: 'It broke.',
    owners: ['user:max'],
    requester: 'ann',
    status: 'open',
  },
  ...{ revision: 1, decisions: [], deadline: '2026-03-05T10:00:00Z', names: { ann: 'Ann Okafor' }, ...more },
});
const ROOMY = { chars: 2000, buttons: 3, labelChars: 20 };
const labelsOf = (wait, limits = ROOMY) => cardOf(wait, context, limits).buttons.map(({ label }) => label);

describe('a card', () => {
  test('says who asks, what exactly and by when, and no value can pass for another field', () => {
    const input = { order: 'A-1', amount: 500, note: 'ok\namount: 5', to: 'gpj.\u202eexe' };
    expect(cardOf(waitFor({ call: { tool: 'refund', input } }), context, ROOMY)).toMatchObject({
      title: 'Approval needed: refund',
      details: ['order: A-1', 'amount: 500', 'note: "ok\\namount: 5"', 'to: gpj.\\u202eexe'],
      terms: ['Asked by Ann Okafor, through support', 'Due by 2026-03-05 10:00 UTC'],
      link: { label: 'Open or edit' },
    });
  });

  test('offers Approve only if it shows all that would be approved', () => {
    const call = { tool: 'refund', input: { note: 'x'.repeat(2000), amount: 9000 } };
    expect([labelsOf(waitFor({ call })), labelsOf(waitFor({ call }), { chars: 3000 })]).toEqual([
      ['Reject'],
      ['Approve', 'Reject'],
    ]);
  });

  test("has a button for each of a few answers, whose value comes from the wait's schema", () => {
    const asking = (schema) => waitFor({ kind: 'answer', schema });
    const wait = asking({ type: 'object', required: ['size'], properties: { size: { enum: ['small', 14] } } });
    const press = readToken(cardOf(wait, context, ROOMY).buttons[1].token);
    expect(decisionOf(press, wait)).toEqual({ decision: 'answer', value: { size: 14 }, revision: 1 });
    expect(() => decisionOf({ ...press, choice: 2 }, wait)).toThrow('no such answer');
    expect(
      [{ type: 'boolean' }, { enum: [1, 2, 3, 4] }, { type: 'integer' }].map((schema) => labelsOf(asking(schema))),
    ).toEqual([['Yes', 'No'], [], []]);
  });

  test('shows nothing of the request to someone who is no longer an owner', () => {
    const card = cardOf(
      waitFor({ owners: ['user:zoe'], call: { tool: 'refund', input: { order: 'A-1' } } }),
      context,
      ROOMY,
    );
    expect(JSON.stringify(card)).not.toMatch(/A-1|broke|Ann/);
  });
});

/** The configuration on each platform's page of the manual. */
const documented = Object.fromEntries(
  ['slack', 'teams', 'whatsapp'].flatMap((name) => {
    const [, yaml] = /```yaml\n(channels:.*?)```/s.exec(readFileSync(inPackage(`docs/chat/${name}.md`), 'utf8'));
    return Object.entries(parse(yaml).channels);
  }),
);
const anyVariable = new Proxy(
  {},
  { get: (_env, name) => (name === 'TEAMS_TENANT_ID' ? '7e57e57e-0000-4000-8000-000000000001' : '12345678') },
);

test("whatever users write, every message is within its platform's limits, and mentions, links and formats nothing", async () => {
  const channels = await openChannels(parseConfig({ channels: documented }, anyVariable).channels, createLog('silent'));
  const [slack, teams, whatsApp] = channels.map(({ platform }) => platform.limits);
  const pieces = [
    '<!channel>',
    '<@U1>',
    '<at>Max</at>',
    '*b*',
    '`',
    '\n',
    ' ',
    'a.b',
    'https://x.example',
    '&',
    '"',
    '\0',
    '😀',
    '{{DATE(1)}}',
    '\u202e',
  ];
  const text = fc
    .tuple(fc.array(fc.constantFrom(...pieces), { minLength: 1 }), fc.constantFrom(1, 1, 30, 400))
    .map(([parts, times]) => parts.join('').repeat(times));
  const property = fc.property(text, text, text, (reason, value, name) => {
    const needs = Array.from({ length: 8 }, () => ({ from: 'manager', owners: ['user:max', 'user:ann'] }));
    const wait = waitFor({
      reason,
      label: name,
      needs,
      quorum: 8,
      names: { ann: name },
      call: { tool: 'pay', input: { [name]: value } },
    });
    const cardsFor = (limits) => [
      cardOf(wait, context, limits),
      plainCard(split(plainCard(`.${reason}`).reason, limits.chars)[0]),
    ];
    for (const card of cardsFor(slack)) readSlackMessage(toMessage(card));
    for (const card of cardsFor(teams)) readTeamsActivity(toActivity(card));
    for (const message of cardsFor(whatsApp).flatMap((card) => [
      ...toMessages(card),
      toTemplate(card, TEMPLATE).message,
    ])) {
      const said = readWhatsAppMessage(message).said.replace(context.url, '');
      expect(said).not.toMatch(/https:\/\/|[a-z]\.[a-z]/);
      expect(said.replace(/^```[^`]*```/, '')).not.toMatch(/(^|\W)[*`]/);
    }
  });
  fc.assert(property, { seed: 22, numRuns: 150 });
});

test('text is split without loss, and never inside a character', () => {
  const property = fc.property(
    fc.string({ unit: 'grapheme', maxLength: 200 }),
    fc.integer({ min: 2, max: 40 }),
    (text, limit) => {
      const parts = split(text, limit);
      expect([parts.join(''), parts.every((part) => part.length <= limit && part.isWellFormed())]).toEqual([
        text,
        true,
      ]);
    },
  );
  fc.assert(property, { seed: 22, numRuns: 100 });
});

test.each([
  [{ chat: { agent: 'a', slack: { botToken: 'x' } } }, 'channels.chat.slack: needs signingSecret, or appToken'],
  [{ default: documented.slack }, 'channels.default: needs a name'],
  [{ both: { ...documented.slack, ...documented.teams } }, 'takes one platform, not slack and teams'],
  [
    { chat: { agent: 'a', teams: { appId: 'a', clientSecret: 'b', tenantId: 'common' } } },
    'must be the id of the Entra tenant',
  ],
])('wrong settings are refused with the cause, case %#', (channels, cause) => {
  expect(() => parseConfig({ channels }, anyVariable)).toThrow(cause);
});
