import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { defineAction, defineFact, findRoute, NoRouteError } from '../../agents/planner/index.ts';

const fact = (name) => defineFact(name, z.unknown());
const action = (name, needs, gives, more) =>
  defineAction({ name, needs: needs.map(fact), gives: gives.map(fact), run: () => ({}), ...more });
const route = (actions, known, goal) => findRoute(actions, new Map(Object.entries(known)), fact(goal));
const names = (items) => items.map(({ name }) => name);

const FACTS = [...'abcdefg'];
const worlds = fc.record({
  specs: fc.array(
    fc.record({
      needs: fc.subarray(FACTS, { maxLength: 2 }),
      gives: fc.subarray(FACTS, { minLength: 1, maxLength: 2 }),
      cost: fc.nat(9),
      conditional: fc.boolean(),
    }),
    { minLength: 3, maxLength: 10, size: 'max' },
  ),
  known: fc.dictionary(fc.constantFrom(...FACTS.slice(1)), fc.boolean(), { maxKeys: 2 }),
});

const allowed = ({ needs, conditional }, known) => !conditional || known[needs[0]] !== false;
const toActions = (specs) =>
  specs.map(({ needs, gives, cost, conditional }, index) =>
    action(String(index), needs, gives, { cost, when: conditional && needs[0] ? { [needs[0]]: Boolean } : {} }),
  );

function closure(specs, known) {
  const facts = new Set(Object.keys(known));
  for (const _round of specs) {
    const ready = specs.filter((spec) => allowed(spec, known) && spec.needs.every((need) => facts.has(need)));
    for (const given of ready.flatMap(({ gives }) => gives)) facts.add(given);
  }
  return facts;
}

/** Tries every subset of the actions. */
function cheapestByBruteForce(specs, known, goal) {
  let cheapest = Number.POSITIVE_INFINITY;
  for (let subset = 0; subset < 2 ** specs.length; subset++) {
    const chosen = specs.filter((_, index) => subset & (1 << index));
    const cost = chosen.reduce((sum, spec) => sum + spec.cost, 0);
    if (cost < cheapest && closure(chosen, known).has(goal)) cheapest = cost;
  }
  return cheapest;
}

describe('against brute force', () => {
  test('a route can be followed and none is cheaper; with no route, the facts named are out of reach', () => {
    const seen = { long: 0, none: 0 };
    const property = fc.property(worlds, ({ specs, known }) => {
      const cheapest = cheapestByBruteForce(specs, known, 'a');
      if (cheapest === Number.POSITIVE_INFINITY) {
        seen.none++;
        const reachable = closure(specs, known);
        const outOfReach = (missing) => missing.length > 0 && missing.every((name) => !reachable.has(name));
        expect(() => route(toActions(specs), known, 'a')).toThrow(
          expect.objectContaining({ name: 'NoRouteError', missing: expect.toSatisfy(outOfReach) }),
        );
        return;
      }
      const steps = route(toActions(specs), known, 'a').map(({ name }) => specs[name]);
      const facts = Object.keys(known);
      for (const step of steps) {
        expect(allowed(step, known) && step.needs.every((need) => facts.includes(need))).toBe(true);
        facts.push(...step.gives);
      }
      expect(facts).toContain('a');
      expect(steps.reduce((sum, step) => sum + step.cost, 0)).toBe(cheapest);
      if (steps.length >= 3) seen.long++;
    });
    fc.assert(property, { seed: 20_260_101, numRuns: 800 });
    expect(seen.long).toBeGreaterThan(25);
    expect(seen.none).toBeGreaterThan(25);
  });
});

test('forty independent facts, each with two suppliers, are not tried in every order', () => {
  const parts = Array.from({ length: 40 }, (_, index) => `part${index}`);
  const actions = parts.flatMap((part) => [action(`buy-${part}`, [], [part], { cost: 2 }), action(part, [], [part])]);
  expect(names(route([...actions, action('build', parts, ['whole'])], {}, 'whole'))).toEqual([...parts, 'build']);
});

test('a condition on a known fact rules an action out before its other needs are paid for', () => {
  const actions = [
    action('quote', [], ['price']),
    action('self-serve', ['amount', 'price'], ['order'], { when: { amount: (amount) => amount < 100 } }),
    action('ask-buyer', ['amount'], ['order'], { cost: 5 }),
  ];
  expect(names(route(actions, { amount: 50 }, 'order'))).toEqual(['quote', 'self-serve']);
  expect(names(route(actions, { amount: 500 }, 'order'))).toEqual(['ask-buyer']);
});

describe('with no route, the error names', () => {
  const approve = action('approve', ['manager'], ['approval']);

  test('the fact at the root, not those that wait on it', () => {
    const find = () => route([approve, action('look-up', ['employee'], ['manager'])], {}, 'approval');
    expect(find).toThrow(NoRouteError);
    expect(find).toThrow('No route to "approval": nothing can supply "employee" (no action gives it).');
  });

  test('the condition that failed', () => {
    const lookUp = action('look-up', ['employee'], ['manager'], { when: { employee: ({ active }) => active } });
    expect(() => route([approve, lookUp], { employee: { active: false } }, 'approval')).toThrow(
      'nothing can supply "manager" ("look-up" is ruled out by "employee")',
    );
  });

  test('the facts of a cycle', () => {
    expect(() => route([approve, action('appoint', ['approval'], ['manager'])], {}, 'approval')).toThrow(
      'nothing can supply "approval", "manager" (each needs one of them first)',
    );
  });
});

test.each([
  [{ cost: -1 }, 'cost: must be'],
  [{ cost: Number.NaN }, 'cost: must be'],
  [{ gives: [] }, 'gives: must be'],
  [{ needs: ['a'] }, 'needs: must be'],
  [{ when: { other: Boolean } }, 'when: "other" is not among its needs'],
  [{ run: undefined }, 'run: must be'],
])('an action defined with %o is refused', (mistake, message) => {
  expect(() => action('act', ['a'], ['b'], mistake)).toThrow(`Action "act": ${message}`);
});
