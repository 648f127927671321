import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineAction, defineFact, planner } from '../../agents/planner/index.ts';
import { factContext, runToEnd } from './context.js';

const item = defineFact('item', z.string());
const price = defineFact('price', z.number());
const order = defineFact('order', z.string());

const quote = (value) => defineAction({ name: 'quote', needs: [item], gives: [price], run: () => ({ price: value }) });
const buy = defineAction({
  name: 'buy',
  needs: [item, price],
  gives: [order],
  when: { price: (value) => value < 100 },
  run: (_ctx, facts) => ({ order: `${facts.item} at ${facts.price}` }),
});
const tender = defineAction({
  name: 'tender',
  needs: [item],
  gives: [order],
  cost: 9,
  run: () => ({ order: 'tender' }),
});
const buyer = (...actions) => planner({ given: [item], goal: order, actions });
const input = { item: 'desk' };

test('each fact is recorded with the facts that it was learned from', async () => {
  const ctx = factContext();
  expect(await runToEnd(buyer(tender, buy, quote(40)), ctx, input)).toBe('desk at 40');
  expect(ctx.facts).toEqual([
    { name: 'item', result: 'desk', from: [] },
    { name: 'price', result: 40, from: ['item'] },
    { name: 'order', result: 'desk at 40', from: ['item', 'price'] },
  ]);
});

test('a fact that breaks a condition sends the mission another way', async () => {
  const ctx = factContext();
  expect(await runToEnd(buyer(tender, buy, quote(400)), ctx, input)).toBe('tender');
  expect(ctx.facts.map(({ name }) => name)).toEqual(['item', 'price', 'order']);
});

test('with no other way, it ends with the cause instead of trying again', async () => {
  await expect(runToEnd(buyer(buy, quote(400)), factContext(), input)).rejects.toThrow('"buy" is ruled out by "price"');
});

test('the latest entry for a fact wins, and the checkpoint holds no values', async () => {
  const [program, ctx] = [buyer(buy, quote(400)), factContext()];
  const { state } = await program.step(ctx, program.init(input), input);
  expect(state).toEqual({ after: 'quote' });
  await ctx.commit('price', 70);
  expect(await program.step(ctx, state, input)).toEqual({ result: 'desk at 70' });
});

test.each(['cheap', undefined, Number.NaN])(
  'an action that gives %s for a number records none of its facts',
  async (value) => {
    const both = defineAction({ name: 'both', gives: [order, price], run: () => ({ order: 'desk', price: value }) });
    const ctx = factContext();
    await expect(runToEnd(buyer(both), ctx, input)).rejects.toThrow('A fact from "both" breaks its schema: price:');
    expect(ctx.facts.map(({ name }) => name)).toEqual(['item']);
  },
);

test('mistakes in a definition are refused before any mission starts', () => {
  expect(() => buyer(buy)).toThrow('nothing can supply "price"');
  expect(() => buyer(buy, quote(1), quote(2))).toThrow('Two different actions are named "quote"');
  expect(() => planner({ goal: defineFact('order', z.number()), actions: [tender] })).toThrow(
    'Two different facts are named "order"',
  );
});
