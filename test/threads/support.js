import { randomUUID } from 'node:crypto';
import { defineAgent, z } from 'godwit';
import { createClient, paginate } from 'godwit/client';
import { expect } from 'vitest';
import { collect } from '../api/support.js';
import { EXECUTIONS } from '../support/stack.js';

const input = z.object({ text: z.string() });
const access = { read: ['role:audit'] };

const RUNS = {
  echo: (_ctx, { text }) => `You said: ${text}`,
  recall: (ctx) => ctx.mission.thread,
  async gated(ctx) {
    await ctx.await({ kind: 'approval', label: 'spend', from: 'manager', reason: 'It costs money.' });
    return (await ctx.messages()).map(({ text }) => text);
  },
  asker: (ctx) => ctx.await({ kind: 'answer', label: 'days', reason: 'How many days?', schema: z.int().max(30) }),
  consult: (ctx) => ctx.await({ kind: 'answer', label: 'cover', from: 'manager', reason: 'Who covers?' }),
};

/** Collects messages until it is sent "end". */
const collector = {
  init: () => [],
  async step(ctx, seen) {
    const texts = [...seen, ...(await ctx.await({ kind: 'message' })).map(({ text }) => text)];
    return texts.at(-1) === 'end' ? { result: texts.slice(0, -1) } : { state: texts };
  },
};

const programs = [...Object.entries(RUNS).map(([name, run]) => [name, { run }]), ['collector', collector]];

/** Each under both executions, as NAME-stepwise and NAME-blackbox. */
export const agents = programs.flatMap(([name, program]) =>
  EXECUTIONS.map((execution) =>
    defineAgent({ name: `${name}-${execution}`, version: '1', execution, input, access, ...program }),
  ),
);

/** A channel for each agent, under its name. */
export const channelsFor = (names) => Object.fromEntries(names.map((agent) => [agent, { agent }]));

/** A fictional employee and her manager, who write through a chat bot's key. */
export async function newPeople(stack) {
  const tag = randomUUID().replace(/\d/g, (digit) => 'ghijklmnop'[digit]);
  const csv = `id,name,manager_id\nann-${tag},Ann Okafor,max-${tag}\nmax-${tag},Max Lindqvist,\n`;
  const headers = { 'content-type': 'text/csv' };
  const imported = await stack.fetch('/v1/directory/import', { body: csv, headers });
  if (!imported.ok) throw new Error(await imported.text());
  return { ann: person(stack, `ann-${tag}`), max: person(stack, `max-${tag}`) };
}

function person({ url, key }, id) {
  return speaker(Object.assign(createClient({ url, key, onBehalfOf: id }), { id }));
}

export function speaker(client) {
  return Object.assign(client, {
    say: (text, more, idempotencyKey) => client.messages.send({ text, ...more }, { idempotencyKey }),
    /** The mission that the text starts, once it has stopped moving. */
    async start(text, channel, more) {
      const { missionId } = await client.say(text, { channel, newSubject: true, ...more });
      return client.missions.get(missionId, { wait: 60 });
    },
    thread: (id, limit) => collect(paginate((cursor) => client.messages.list(id, { cursor, limit }))),
  });
}

/** The stack needs the collectors' channels, and a low `historyLimit`. */
export async function checkEachArrivesOnce(stack, execution, count) {
  const { ann } = await newPeople(stack);
  const mission = await ann.start('Take notes', `collector-${execution}`);
  const { threadId } = mission;
  const texts = Array.from({ length: count }, (_, index) => `note ${index}`);
  for (const [index, text] of texts.entries()) {
    const [first, second] = await Promise.all([0, 1].map(() => ann.say(text, { threadId }, text)));
    expect(second).toEqual(first);
    // Some find it waiting, and the rest find it busy.
    if (index % 3 === 0) await stack.settled(mission);
  }
  await ann.say('end', { threadId });
  expect((await stack.ended(mission)).result).toEqual(texts);
  expect((await stack.histories(mission)).length).toBeGreaterThan(count / 20);
  const followUps = (await ann.thread(threadId, 77)).filter(({ kind }) => kind === 'followUp');
  expect(followUps.map(({ text }) => text)).toEqual([...texts, 'end']);
}
