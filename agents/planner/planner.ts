import type { z } from 'zod';
import { isRecord, throughJson } from '../../domain/json.ts';
import { describeErrors, fieldErrors } from '../../domain/problem.ts';
import type { Durable } from '../agent.ts';
import type { Context } from '../context.ts';
import type { Action, Fact, Values } from './action.ts';
import { findRoute } from './route.ts';

export interface PlannerOptions<Given extends Fact, Goal extends Fact> {
  /** Facts that the mission starts with, each taken from the input's field of the same name. */
  given?: readonly Given[];
  /** Its value is the mission's result. */
  goal: Goal;
  /** Between routes of equal cost, the choice is always the same. */
  actions: readonly Action[];
}

/** The facts are in the ledger, so a checkpoint says only which action led to it. */
export interface PlannerState {
  after?: string;
}

/**
 * The `init` and `step` of an agent that runs the first action of the cheapest route to its goal, then plans again.
 * Every step learns a fact and none is forgotten, so there are at most as many steps as facts.
 */
export function planner<Goal extends Fact, Given extends Fact = never>(
  options: PlannerOptions<Given, Goal>,
): Durable<Values<Given>, PlannerState, z.output<Goal['schema']>> {
  const { given = [], goal, actions } = options;
  const facts = byName('facts', [...given, goal, ...actions.flatMap(({ needs, gives }) => [...needs, ...gives])]);
  byName('actions', actions);
  // A goal that no input could reach is a mistake in the definition: say so now, not in the first mission.
  const unconditional = actions.map((action) => ({ ...action, when: {} }));
  findRoute(unconditional, new Map(given.map(({ name }) => [name, undefined])), goal);

  return {
    init: () => ({}),
    async step(ctx, _state, input) {
      const known = await recall(ctx, facts);
      await learn(ctx, known, { name: 'input', needs: [], gives: given }, input);
      const [action] = findRoute(actions, known, goal);
      if (action) {
        const needs = Object.fromEntries(action.needs.map(({ name }) => [name, known.get(name)]));
        await learn(ctx, known, action, await action.run(ctx, needs));
      }
      if (!known.has(goal.name)) return { state: { after: action?.name } };
      return { result: known.get(goal.name) as z.output<Goal['schema']> };
    },
  };
}

/** The latest value of each fact, whoever recorded it. */
async function recall(ctx: Context, facts: Map<string, Fact>): Promise<Map<string, unknown>> {
  const entries = await ctx.ledger.read({ kind: 'fact' });
  const latest = new Map(entries.filter(({ error }) => !error).map(({ name, result }) => [name, result]));
  const recorded = [...facts.values()].filter(({ name }) => latest.has(name));
  return new Map(recorded.map((fact) => [fact.name, check(fact, latest.get(fact.name), 'the ledger')]));
}

/** Records what is new, once all of it has been checked. A known fact is never overwritten: others may rest on it. */
async function learn(
  ctx: Context,
  known: Map<string, unknown>,
  source: Pick<Action, 'name' | 'needs' | 'gives'>,
  values: unknown,
): Promise<void> {
  const news = source.gives
    .filter(({ name }) => !known.has(name))
    .map((fact) => {
      const stored = throughJson(isRecord(values) ? values[fact.name] : undefined);
      return { name: fact.name, stored, value: check(fact, stored, `"${source.name}"`) };
    });
  for (const { name, stored, value } of news) {
    await ctx.commit(name, stored, { from: source.needs.map((need) => need.name) });
    known.set(name, value);
  }
}

function check({ name, schema }: Fact, value: unknown, source: string): unknown {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TypeError(`A fact from ${source} breaks its schema: ${describeErrors(fieldErrors(parsed.error, name))}`);
}

function byName<Item extends { name: string }>(kind: string, items: readonly Item[]): Map<string, Item> {
  const named = new Map(items.map((item) => [item.name, item]));
  const clash = items.find((item) => named.get(item.name) !== item);
  if (clash) throw new TypeError(`Two different ${kind} are named "${clash.name}".`);
  return named;
}
