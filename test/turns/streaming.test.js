import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { declareBothWays, startSharedModel } from '../support/model.js';
import { EXECUTIONS, historyText, startStack } from '../support/stack.js';
import { gate } from '../support/world.js';

let model;
let stack;
let replica;
beforeAll(async () => {
  model = await startSharedModel();
  const models = { default: { ...model.settings(), retry: { backoff: '10ms' } } };
  stack = await startStack({ config: { models, agents: declareBothWays({ talker: {} }) } });
  replica = await stack.startApi();
});
afterAll(() => Promise.all([stack.stop(), model.close()]));

/** What a chat window would show. It follows the mission through an API that did not accept it. */
function reader(id) {
  const screen = { text: '', resets: 0, after: 0 };
  /** Follows to the end, or hangs up once `enough` is true of the text. */
  screen.follow = async (enough = () => false) => {
    const hangUp = new AbortController();
    function onText(event) {
      if (hangUp.signal.aborted) return;
      screen.text = event.kind === 'reset' ? '' : screen.text + event.text;
      screen.resets += event.kind === 'reset';
      if (enough(screen.text)) hangUp.abort();
    }
    try {
      for await (const { seq } of replica.client.missions.events(id, {
        after: screen.after,
        onText,
        signal: hangUp.signal,
      })) {
        if (!hangUp.signal.aborted) screen.after = seq;
      }
    } catch (error) {
      if (!hangUp.signal.aborted) throw error;
    }
    return screen.text;
  };
  return screen;
}

async function* pieces(...parts) {
  for (const part of parts) {
    if (typeof part === 'string') yield part;
    else await part.opened;
  }
}

const chunksOf = ({ id }) => stack.sql('select * from chunks where mission_id = $1', [id]);

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const submit = (replies) => stack.submit(`talker-${execution}`, { goal: model.script(replies).goal });

  test('text arrives while it is produced, and costs neither ledger rows nor history', async ({ expect }) => {
    const shown = gate();
    const words = Array.from({ length: 300 }, (_, n) => `SPOKEN${n}\0🦤 `);
    const mission = await submit([{ text: pieces(...words.slice(0, 150), shown, ...words.slice(150)) }]);
    const screen = reader(mission.id);
    const text = await screen.follow((sofar) => void (sofar.includes('SPOKEN149') && shown.open()));
    expect([text, screen.resets]).toEqual([words.join(''), 0]);
    expect((await stack.ledger(mission)).map(({ kind }) => kind)).toEqual([
      'started',
      'status',
      'claim',
      'turn',
      'ended',
    ]);
    expect(historyText(await stack.histories(mission))).not.toContain('SPOKEN');
    await expect.poll(() => chunksOf(mission), { timeout: 60_000 }).toEqual([]);
    expect(await reader(mission.id).follow()).toBe(text);
  });

  test('text that nobody reads is not stored, until a reader comes and gets all of it', async () => {
    const [sent, end] = [gate(), gate()];
    async function* text() {
      yield 'So far. ';
      sent.open();
      await end.opened;
    }
    const unread = await submit([{ text: text() }]);
    await sent.opened;
    // Another mission's text comes later, and through the same worker and the same loop.
    const other = await submit([{ text: pieces('Read.', end) }]);
    await reader(other.id).follow((sofar) => sofar === 'Read.');
    expect([await chunksOf(unread), (await chunksOf(other)).length]).toEqual([[], 1]);
    expect(await reader(unread.id).follow(Boolean)).toBe('So far. ');
    end.open();
    await Promise.all([unread, other].map(stack.ended));
  });

  test('a stream that breaks half-way is reset, and the text ends up as the stored answer', async () => {
    const shown = gate();
    const mission = await submit([{ text: pieces('The first try', shown), cut: true }, 'Another answer.']);
    const screen = reader(mission.id);
    const text = await screen.follow((sofar) => void (sofar === 'The first try' && shown.open()));
    expect([text, screen.resets]).toEqual([(await stack.settled(mission)).result.answer, 1]);
    expect(text).toBe('Another answer.');
  });

  test('a reader that reconnects in mid-turn, or after it, ends up with the text once', async () => {
    const [first, second] = [gate(), gate()];
    const mission = await submit([{ text: pieces('One. ', first, 'Two. ', second, 'Three.') }]);
    const screen = reader(mission.id);
    await screen.follow((text) => text === 'One. ');
    first.open();
    await screen.follow((text) => text === 'One. Two. ');
    second.open();
    await stack.settled(mission);
    expect(await screen.follow()).toBe('One. Two. Three.');
  });
});
