// Missions that use a feature beyond the engine's core: limits, caps, files, chat, triggers, business keys and hosts.
import { createHash } from 'node:crypto';
import { EXECUTIONS, planFor, planMission } from '../plans.js';
import { randomFrom } from '../random.js';

/** Of the tool `sync`. The agent `serial` moves one mission at a time. */
export const SYNC_LIMIT = { perSecond: 4, atOnce: 2 };

/** One cap covers all these missions. It begins at `rationUsd`, and the operator adds as much for each that it blocks. */
export const CAP = { name: 'featured', rationUsd: 0.2, usdPerOutputToken: 0.001 };

export const TICK_MS = 5000;

/** One in five takes two chunks of the store. More would slow each failover, which copies the database. */
export function contentOf(id) {
  const random = randomFrom('file', id);
  return Buffer.alloc(random.between(100, 20_000) + (random.chance(0.2) ? 2 ** 19 : 0), id);
}

export const digestOf = (bytes) => createHash('sha256').update(bytes).digest('hex');

const call = (tool, id, more) => ({ tool, input: { id, amount: 100 }, ...more });
const serial = (id) => ({
  child: {
    id,
    kind: 'serial',
    agent: 'serial',
    ends: 'completed',
    rounds: [1, 2].map((n) => [call('note', `${id}.${n}`)]),
  },
});

/** The rounds that each adds to a script. */
const FEATURES = {
  limits: (id) => [[...'abcdef'].map((n) => call('sync', `${id}.${n}`)), [...'xyz'].map((n) => serial(`${id}.${n}`))],
  chat: (id, random) => [[call('grant', `${id}.a`, { verdict: random.pick(['approve', 'reject']) })]],
  host: (id) => [[call('book', `${id}.a`)]],
  file: (id) => [[call('scan', `${id}.a`)]],
  trigger: () => [[{ event: 'go' }]],
};

/** As `planMission`, but every third mission uses one of those features. */
export function planWithFeatures(seed, number) {
  if (number % 3 !== 0) return planMission(seed, number);
  const random = randomFrom(seed, 'added', number);
  const feature = Object.keys(FEATURES).at((number / 3 - 1) % Object.keys(FEATURES).length);
  const { id, rounds, ...script } = planFor(random, `m${number}`, 'script');
  return {
    ...script,
    ...{ id, feature, agent: `${feature === 'host' ? 'hosted' : 'featured'}-${random.pick(EXECUTIONS)}` },
    rounds: [...FEATURES[feature](id, random), ...rounds.slice(0, 2), [{ turn: `${id}.t` }]],
    labels: { capped: 'yes' },
  };
}
