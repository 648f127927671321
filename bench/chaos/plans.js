// What each mission is to do. Every step has an id of our own, such as m17.2.1, which it carries to the outside world.
import { randomFrom } from './random.js';

export const EXECUTIONS = ['stepwise', 'blackbox'];

export const TOOLS = {
  look: { effect: 'read' },
  note: { effect: 'idempotent' },
  hold: { effect: 'idempotent', undo: 'release' },
  pay: { effect: 'unsafe', undo: 'repay' },
  // It is the one that goes down, and has the default retry policy.
  refund: { effect: 'idempotent', gated: true, fragile: true },
  wire: { effect: 'unsafe', gated: true },
  release: { effect: 'idempotent', undoes: true },
  repay: { effect: 'unsafe', undoes: true },
  // For features/, and so only after the upgrade. They have a limit, an approval in chat, a file, and a host.
  sync: { effect: 'idempotent', featured: true },
  grant: { effect: 'idempotent', gated: true, featured: true },
  scan: { effect: 'idempotent', featured: true },
  book: { effect: 'idempotent', featured: true },
};

/** Of tools and the model: patient enough that no spell of errors spends it. */
export const RETRY = { attempts: 30, backoff: '200ms', maxBackoff: '2s' };

export const REPLY_TOKENS = 64;

/** A tight budget begins with this much on one meter, and the operator adds as much each time that it is spent. */
export const RATIONS = { modelCalls: 2, toolCalls: 2, outputTokens: 100 };

const CALLS = ['look', 'look', 'note', 'note', 'hold', 'hold', 'pay', 'pay', 'refund', 'wire'];

/** The id of the submitted mission that a step or a child belongs to. */
export const rootOf = (id) => id.split('.')[0];

/** A plan and those of its descendants. */
export const familyOf = (plan) => [plan, ...plan.rounds.flat().flatMap(({ child }) => (child ? familyOf(child) : []))];

/** The plan of the mission with this number. `ends` is the status that it must reach. */
export function planMission(seed, number) {
  const random = randomFrom(seed, 'mission', number);
  const plan = planFor(random, `m${number}`, random.pick(['script', 'script', 'loop', 'parent']));
  if (plan.kind !== 'loop' && random.chance(0.15)) {
    Object.assign(plan, { ends: 'cancelled', cancel: { afterMs: random.between(0, 3000), abort: random.chance(0.3) } });
  }
  const meter = random.pick(Object.keys(RATIONS));
  return random.chance(0.3) ? { ...plan, budget: { [meter]: RATIONS[meter] } } : plan;
}

/** The steps of a round run at once. A `loop` is led through its rounds by the model. */
export function planFor(random, id, kind) {
  let steps = 0;
  const nextId = () => `${id}.${++steps}`;
  const some = (least, most, make) => Array.from({ length: random.between(least, most) }, make);

  function step() {
    if (kind !== 'loop' && random.chance(0.25)) return { turn: nextId() };
    const tool = random.pick(CALLS);
    const verdict = TOOLS[tool].gated && random.pick(['approve', 'edit', 'reject']);
    return { tool, input: { id: nextId(), amount: random.between(100, 999) }, ...(verdict && { verdict }) };
  }
  const child = () => ({ child: planFor(random, nextId(), random.pick(['script', 'loop'])) });

  const rounds = some(kind === 'script' ? 2 : 1, kind === 'script' ? 4 : 2, () => some(1, 2, step));
  if (kind === 'parent') rounds.splice(1, 0, some(1, 2, child));
  const ends = kind !== 'loop' && random.chance(0.15) ? 'failed' : 'completed';
  return { id, kind, agent: `${kind}-${random.pick(EXECUTIONS)}`, rounds, ends };
}

/** What its agent is started with. The label is how the checker finds the mission's ledger. */
export function startOf(plan) {
  const { id, agent, kind, rounds, ends, budget, labels } = plan;
  const input = kind === 'loop' ? { goal: JSON.stringify({ id, rounds }) } : { rounds, ends };
  return { agent, input, budget, labels: { ...labels, plan: id } };
}
