import { defineAgent, defineTool, Goal, z } from 'godwit';

const pay = defineTool({
  name: 'pay',
  description: 'Pay someone.',
  input: z.object({ to: z.string(), amount: z.number() }),
  approval: { from: 'manager', deadline: '1d' },
  run: ({ to, amount }) => `Paid ${amount} to ${to}.`,
});

const wire = defineTool({
  name: 'wire',
  description: 'Wire money.',
  input: z.object({ amount: z.number() }),
  approval: { from: 'role:treasury', quorum: 2, deadline: '1d' },
  run: ({ amount }) => `Wired ${amount}.`,
});

/** The first word of a message chooses what it does. */
export const clerk = defineAgent({
  name: 'clerk',
  version: '1',
  input: Goal,
  tools: [pay, wire],
  async run(ctx, { goal, files = [] }) {
    const [verb, ...words] = goal.split(' ');
    const rest = words.join(' ');
    const refused = ({ message }: Error) => message;
    if (verb === 'pay') return ctx.invoke(pay, { to: rest, amount: 500 }).catch(refused);
    if (verb === 'wire') return ctx.invoke(wire, { amount: 500 });
    if (verb === 'nag')
      return ctx.await({ kind: 'approval', label: 'nag', from: 'manager', remind: '2s' }).catch(refused);
    if (verb === 'size')
      return `You chose ${await ctx.await({ kind: 'answer', label: 'size', reason: 'Which size?', schema: z.enum(['small', 'large']) })}.`;
    if (verb === 'long') return 'word '.repeat(Number(rest));
    return `You said: ${goal} (${ctx.mission.thread.earlier.length} before${files.map(({ name, size }) => `, ${name} of ${size}`)})`;
  },
});

export const crier = defineAgent({
  name: 'crier',
  version: '1',
  input: Goal,
  access: { read: ['role:member'] },
  run: (_ctx, { goal }) => `For all: ${goal}`,
});
