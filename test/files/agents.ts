import { createHash } from 'node:crypto';
import { defineAction, defineAgent, defineFact, defineTool, type FileRef, file, Goal, planner, z } from 'godwit';

export const sha = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');
export const callbackUrls = new Map<string, string | undefined>();

const copy = defineTool({
  name: 'copy',
  description: 'Copies a file, and gives its digest.',
  effect: 'read',
  input: z.object({ file: file() }),
  async run({ file: original }, { files }) {
    const content = await files.stream(original);
    const made = await files.create({ name: `copy of ${original.name}`, type: original.type, content });
    await files.create({ name: 'unused.txt', type: 'text/plain', content: 'Never named' });
    return { copy: made, sha: sha(await files.read(made)) };
  },
});
const pay = defineTool({
  name: 'pay',
  description: 'Pays an invoice.',
  input: z.object({ invoice: file({ accept: ['application/pdf', 'image/*'] }) }),
  approval: { from: ['user:fay'] },
  run: async ({ invoice }, { files }) => (await files.read(invoice)).toString(),
});
/** Stands for an outside system, whose reply may say anything. */
const parse = defineTool({
  name: 'parse',
  description: 'Parses JSON.',
  effect: 'read',
  input: z.object({ json: z.string(), read: z.boolean().optional() }),
  run: ({ json, read }, { files }) => (read ? files.read(JSON.parse(json)) : JSON.parse(json)),
});
const scan = defineTool({
  name: 'scan',
  description: 'Has a paper scanned.',
  input: z.object({}),
  run: (_input, { missionId, callbackUrl }) => void callbackUrls.set(missionId, callbackUrl),
});

export const copier = defineAgent({
  name: 'copier',
  version: '1',
  input: z.object({ file: file() }),
  tools: [copy],
  run: (ctx, input) => ctx.invoke(copy, input),
});

export const delegator = defineAgent({
  name: 'delegator',
  version: '1',
  input: z.object({ file: file(), other: file().optional() }),
  agents: [copier],
  run: (ctx, input) => ctx.spawn(copier, { file: input.file }),
});

export const payer = defineAgent({
  name: 'payer',
  version: '1',
  input: z.object({ invoice: file(), contract: file() }),
  tools: [pay],
  async run(ctx, { invoice, contract }) {
    await ctx.commit('contract', contract);
    return ctx.invoke(pay, { invoice });
  },
});

/** Takes a file in each way that one can reach a running mission. */
export const collector = defineAgent({
  name: 'collector',
  version: '1',
  input: z.object({}),
  tools: [scan],
  run: (ctx) =>
    Promise.all([
      ctx.await({ kind: 'answer', label: 'receipt', schema: file(), deadline: '1d' }),
      ctx.await({ kind: 'event', label: 'signed', deadline: '1d' }),
      ctx.invokeAsync(scan, {}),
    ]),
});

/** Tries each way of using a reference that it has only as text, as a model might make one up. */
export const forger = defineAgent({
  name: 'forger',
  version: '1',
  input: z.object({ json: z.string(), to: z.string() }),
  tools: [copy, parse],
  agents: [copier],
  async run(ctx, { json, to }) {
    const forged: FileRef = JSON.parse(json);
    await ctx.commit('noted', forged);
    const tries = await Promise.allSettled([
      ctx.invoke(copy, { file: forged }),
      ctx.invoke(parse, { json }),
      ctx.invoke(parse, { json, read: true }),
      ctx.spawn(copier, { file: forged }),
      ctx.await({ kind: 'approval', label: 'look', data: forged, from: ['user:fay'], deadline: '1d' }),
      ctx.commit('passed', forged, { deliverTo: to }),
    ]);
    await ctx.commit(
      'codes',
      tries.map((each) => each.status === 'rejected' && each.reason.code),
    );
    return forged;
  },
});

/** Takes messages: it returns the files of the first follow-up, or asks for one. */
export const desk = defineAgent({
  name: 'desk',
  version: '1',
  input: Goal,
  async run(ctx, { goal }) {
    if (goal.startsWith('Ask')) return ctx.await({ kind: 'answer', label: 'receipt', schema: file() });
    return (await ctx.await({ kind: 'message' })).flatMap(({ files = [] }) => files);
  },
});

const paper = defineFact('paper', file());
const done = defineFact('done', z.string());
const wait = defineAction({
  name: 'wait',
  needs: [paper],
  gives: [done],
  run: (ctx, facts) => ctx.await({ kind: 'event', label: 'go' }).then(() => ({ done: facts.paper.name })),
});
export const planned = defineAgent({
  name: 'planned',
  version: '1',
  input: z.object({ paper: file() }),
  ...planner({ given: [paper], goal: done, actions: [wait] }),
});
