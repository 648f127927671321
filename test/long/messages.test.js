import { afterAll, beforeAll, expect, test } from 'vitest';
import { emptyPglite } from '../local/stack.js';
import { EXECUTIONS, stackFor, startStack } from '../support/stack.js';
import { agents, channelsFor, checkEachArrivesOnce, newPeople } from '../threads/support.js';

const config = { channels: channelsFor(agents.map(({ name }) => name)), engine: { historyLimit: 40 } };

let stack;
beforeAll(async () => {
  stack = await startStack({ agents, config });
});
afterAll(() => stack.stop());

test.concurrent.each(EXECUTIONS)(
  '%s: 200 messages, each sent twice with its key, arrive once across frequent continue-as-new',
  (execution) => checkEachArrivesOnce(stack, execution, 200),
);

test('every kind of message is taken on PGlite, which has one session', async (context) => {
  const { url } = await emptyPglite();
  const small = await stackFor(context, { agents, config, env: { DATABASE_URL: url } });
  const { ann, max } = await newPeople(small);
  await ann.start('I need a laptop', 'gated-stepwise');
  const holiday = await ann.start('Book my holiday', 'asker-stepwise');
  const sent = [await ann.say('Any news?'), await ann.say('1'), await ann.say('12'), await max.say('Approve it')];
  expect(sent.map(({ outcome }) => outcome)).toEqual(['held', 'delivered', 'answered', 'told']);
  await small.ended(holiday);
  expect((await ann.thread(holiday.threadId)).at(-1).text).toBe('12');
});
