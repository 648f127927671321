// Random stories of a two-step payment, and a judge of them. It imports nothing of the product: it notes what each
// person was entitled to when they approved, and then tries every way of counting those approvals.
import fc from 'fast-check';

export const PEOPLE = ['p0', 'p1', 'p2', 'p3', 'p4', 'p5', 'p6'];
export const [REQUESTER, MANAGER] = PEOPLE;
/** They have the role `operator`, and the first of them never leaves. */
export const OPERATORS = ['p5', 'p6'];

const person = fc.constantFrom(...PEOPLE);
const owner = fc.constantFrom('role:finance', 'role:finance', 'role:legal', ...PEOPLE.map((id) => `user:${id}`));
const rule = fc.record({
  from: fc.uniqueArray(fc.oneof(fc.constant('manager'), owner, owner), { minLength: 2, maxLength: 3 }),
  mode: fc.constantFrom('one', 'two', 'each', 'each'),
});
const act = (weight, type, fields) => ({ weight, arbitrary: fc.record({ type: fc.constant(type), ...fields }) });
const action = fc.oneof(
  act(18, 'approve', { who: person }),
  act(2, 'edit', { who: person }),
  act(4, 'delegate', { who: person, to: person }),
  act(1, 'revoke', { who: person }),
  act(2, 'reassign', { owners: fc.uniqueArray(owner, { minLength: 1, maxLength: 3 }), entry: fc.nat(2) }),
  act(1, 'escalate', { owners: fc.uniqueArray(owner, { minLength: 1, maxLength: 2 }) }),
  act(1, 'fork', { who: fc.constantFrom(...OPERATORS) }),
  act(1, 'leave', { who: fc.constantFrom('p1', 'p1', 'p2', 'p3', 'p6'), manager: fc.constantFrom('p4', undefined) }),
);

export function stories(count, seed) {
  const story = fc.record({
    roles: fc.tuple(...PEOPLE.map(() => fc.constantFrom([], ['finance'], ['legal'], ['finance', 'legal']))),
    rules: fc.tuple(rule, rule),
    separate: fc.constantFrom(true, true, false),
    actions: fc.array(action, { minLength: 40, maxLength: 40 }),
  });
  return fc.sample(story, { numRuns: count, seed, unbiased: true });
}

export function rolesOf({ roles }, id) {
  return [...roles[PEOPLE.indexOf(id)], ...(OPERATORS.includes(id) ? ['operator'] : [])];
}

/**
 * Plays a story against `system`, whose commands say whether they were accepted. Returns how many effects there were,
 * and a sentence for each that the wrong people, or too few, had approved.
 */
export async function judge(story, system) {
  const [gone, authors, paid, faults] = [new Set(), new Set([REQUESTER]), [], []];
  let [manager, delegations, asked] = [MANAGER, [], undefined];
  const resolve = (entry) => (entry === 'manager' ? `user:${manager}` : entry);
  const fits = (id, owners) =>
    [`user:${id}`, ...rolesOf(story, id).map((role) => `role:${role}`)].some((name) => owners.has(name));

  function ask({ id, step }) {
    const { from, mode } = story.rules[step];
    const anyone = { from, owners: new Set(from.map(resolve)) };
    const each = from.map((entry) => ({ from: [entry], owners: new Set([resolve(entry)]) }));
    return { id, step, approvals: [], seats: { one: [anyone], two: [anyone, anyone], each }[mode] };
  }

  function note(by, amount) {
    const lenders = delegations.filter(({ to }) => to === by).map(({ who }) => who);
    const entitled = [by, ...lenders].filter((id) => ![by, id].some((each) => gone.has(each) || authors.has(each)));
    const seatsOf = (id) => asked.seats.flatMap(({ owners }, seat) => (fits(id, owners) ? [{ seat, id }] : []));
    asked.approvals.push({ by, amount, options: entitled.flatMap(seatsOf) });
  }

  const steps = {
    approve: async ({ who }, wait) => (await system.approve(who)) && note(who, wait.amount),
    edit: async ({ who }, _wait, amount) => (await system.approve(who, amount)) && note(who, amount),
    delegate: async ({ who, to }) => (await system.delegate(who, to)) && delegations.push({ who, to }),
    async revoke({ who }) {
      await system.revoke(who);
      delegations = delegations.filter((each) => each.who !== who);
    },
    async reassign({ owners, entry }) {
      const seat = asked.seats[entry % asked.seats.length];
      const need = story.rules[asked.step].mode === 'each' ? seat.from[0] : undefined;
      if (await system.reassign(owners, need)) seat.owners = new Set(owners);
    },
    async escalate({ owners }) {
      if (await system.escalate(owners))
        for (const seat of asked.seats) seat.owners = new Set([...seat.owners, ...owners]);
    },
    fork: async ({ who }, _wait, amount) => (await system.fork(who, amount)) && authors.add(who),
    async leave({ who, manager: successor }) {
      if (gone.has(who)) return;
      gone.add(who);
      if (who === manager) manager = successor;
      await system.leave(who, manager);
      const owned = asked.seats.some(({ owners }) => fits(who, owners));
      for (const seat of owned ? asked.seats : []) {
        const renamed = seat.owners.has(`user:${who}`) ? seat.from.map(resolve) : [];
        seat.owners = new Set([...seat.owners, ...renamed, 'role:operator']);
      }
    },
  };

  for (const [place, each] of story.actions.entries()) {
    const wait = await system.wait();
    if (!wait) break;
    if (wait.id !== asked?.id) asked = ask(wait);
    await steps[each.type](each, wait, 100 + place);
    for (const { step, amount } of (await system.effects()).slice(paid.length)) {
      const ways = step === asked.step ? waysToCount(asked, amount) : [];
      const before = story.separate && step === 1 ? (paid[0] ?? []) : [[]];
      if (!ways.some((people) => before.some((earlier) => !people.some((id) => earlier.includes(id)))))
        faults.push(`step ${step} paid ${amount} after action ${place}, on ${JSON.stringify(asked.approvals)}`);
      paid.push(ways);
    }
  }
  return { effects: paid.length, faults };
}

/** The people of each way to fill every seat with an approval of this amount, in which nobody appears twice. */
function waysToCount({ seats, approvals }, amount) {
  const given = approvals.filter((approval) => approval.amount === amount);
  let ways = [[]];
  for (const seat of seats.keys()) {
    const pairs = given.flatMap(({ by, options }) =>
      options.flatMap((each) => (each.seat === seat ? [[by, each.id]] : [])),
    );
    ways = ways.flatMap((used) =>
      pairs.flatMap((pair) => (pair.some((id) => used.includes(id)) ? [] : [[...used, ...pair]])),
    );
  }
  return ways;
}
