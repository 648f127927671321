import { defineAction, defineAgent, defineFact, defineTool, planner, z } from 'godwit';

/** Each call that a tool here has made, with its mission. */
export const effects: { missionId: string; tool: string; input: unknown }[] = [];

export const recorded = (name: string, approval: object, input: z.ZodType = z.object({ amount: z.number() })) =>
  defineTool({
    name,
    description: 'Moves money.',
    input,
    approval: approval as never,
    run(given, { missionId }) {
      effects.push({ missionId, tool: name, input: given });
      return given;
    },
  });

const both = { from: ['manager', 'role:finance'], require: 'each' };
export const tools = [
  recorded('check', { from: ['role:finance'] }),
  recorded('sign', { from: ['manager'] }),
  recorded('pay', both),
  recorded('pay_late', { ...both, escalate: { after: '1ms', to: 'user:ceo' } }),
  recorded('release', { from: ['role:finance'], excludeApproversOf: 'check' }),
];

/** Calls the tools in `steps` in turn, and those in a list at once. `{ child }` has a child make that call. */
export const payerWith = (own: ReturnType<typeof recorded>[], execution: 'stepwise' | 'blackbox' = 'stepwise') => {
  const settings = { version: '1', input: z.any(), tools: own, execution };
  const helper = defineAgent({ name: 'helper', ...settings, run: (ctx, { tool }) => ctx.invoke(tool, { amount: 1 }) });
  const payer = defineAgent({
    name: 'payer',
    ...settings,
    agents: [helper],
    async run(ctx, { steps, input = { amount: 1 } }) {
      for (const [place, step] of steps.entries()) {
        const call = (tool: string) => ctx.invoke(tool, place === steps.length - 1 ? input : { amount: 1 });
        if (step.child) await ctx.spawn(helper, { tool: step.child });
        else await Promise.all([step].flat().map(call));
      }
    },
  });
  return [payer, helper];
};

const [amount, paid] = [defineFact('amount', z.number()), defineFact('paid', z.any())];
const settle = defineAction({
  name: 'settle',
  needs: [amount],
  gives: [paid],
  run: async (ctx, facts) => ({ paid: await ctx.invoke('check', facts) }),
});
export const planned = defineAgent({
  name: 'planned',
  version: '1',
  input: z.object({ amount: z.number() }),
  tools,
  ...planner({ given: [amount], goal: paid, actions: [settle] }),
});
