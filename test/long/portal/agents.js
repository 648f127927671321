import { defineAgent, defineTool, file, RetryableError, z } from 'godwit';

const Refund = z.object({ order: z.string(), amount: z.number().max(1000) });

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order.',
  input: Refund,
  effect: 'idempotent',
  approval: { from: 'role:finance', quorum: 2, deadline: '4h' },
  run: ({ amount }) => ({ paid: amount }),
});

const track = defineTool({
  name: 'track_parcel',
  description: 'Ask the carrier where a parcel is.',
  input: z.object({ parcel: z.string() }),
  effect: 'read',
  retry: { attempts: 3, backoff: '100ms' },
  run() {
    throw new RetryableError('The carrier answered 503.');
  },
});

export const refunder = defineAgent({
  name: 'refunder',
  version: '1',
  description: 'Refunds an order, once two people in finance agree.',
  input: Refund,
  tools: [refund],
  run: (ctx, input) => ctx.invoke(refund, input),
});

const pay = defineTool({
  name: 'pay',
  description: 'Pay an invoice.',
  input: z.object({
    payee: z.string(),
    amount: z.number().refine((amount) => amount % 10 === 0, 'must be a multiple of 10'),
    currency: z.string().default('EUR'),
  }),
  approval: { from: ['manager', 'role:finance'], require: 'each' },
  run: ({ amount }) => ({ paid: amount }),
});

export const invoicer = defineAgent({
  name: 'invoicer',
  version: '1',
  description: 'Pays an invoice, once the manager and someone in finance agree.',
  input: z.object({ payee: z.string(), amount: z.number() }),
  tools: [pay],
  run: (ctx, input) => ctx.invoke(pay, input),
});

export const tracker = defineAgent({
  name: 'tracker',
  version: '1',
  description: 'Finds a parcel.',
  input: z.object({ parcel: z.string() }),
  tools: [track],
  run: (ctx, input) => ctx.invoke(track, input),
});

/** Lets the call of `shipper` return. */
export const shipping = {};

const ship = defineTool({
  name: 'ship_parcel',
  description: 'Hand a parcel to the carrier.',
  input: z.object({}),
  effect: 'idempotent',
  run: () => new Promise((finish) => Object.assign(shipping, { finish })),
});

export const shipper = defineAgent({
  name: 'shipper',
  version: '1',
  description: 'Ships a parcel, slowly.',
  input: z.object({}),
  tools: [ship],
  run: (ctx) => ctx.invoke(ship, {}),
});

export const chaser = defineAgent({
  name: 'chaser',
  version: '1',
  description: 'Asks for an approval, and escalates at once.',
  input: z.object({ topic: z.string() }),
  run: (ctx, { topic: reason }) =>
    ctx.await({ kind: 'approval', label: 'topic', from: 'manager', reason, escalate: { after: '1ms', to: 'role:hr' } }),
});

export const counter = defineAgent({
  name: 'counter',
  version: '1',
  description: 'Takes as many steps as it is told.',
  execution: 'blackbox',
  input: z.object({ steps: z.int() }),
  run(ctx, { steps }) {
    const counted = ctx.map(Array(steps).keys(), (n) => ctx.step('count', () => n + 1), { concurrency: 250 });
    return ctx.reduce(counted, (_, n) => n, 0);
  },
});

/** The current version sleeps, and the next one does not. */
export const reminders = ['1', '2'].map((version) =>
  defineAgent({
    name: 'reminder',
    version,
    current: version === '1',
    description: 'Says when it is time.',
    input: z.object({}),
    init: () => null,
    async step(ctx) {
      if (version === '1') await ctx.sleep('1d');
      return { result: `Reminded by version ${version}` };
    },
  }),
);

const Invoice = z.object({ invoice: file({ accept: ['application/pdf', 'image/*'] }) });

const payInvoice = defineTool({
  name: 'pay_invoice',
  description: 'Pay an invoice.',
  input: Invoice,
  approval: { from: ['manager'] },
  run: ({ invoice }, { files }) =>
    files.create({ name: 'remittance.txt', type: 'text/plain', content: `Paid ${invoice.name}` }),
});

export const payables = defineAgent({
  name: 'payables',
  version: '1',
  input: Invoice.extend({ papers: z.array(file()).optional() }),
  tools: [payInvoice],
  run: async (ctx, { invoice }) => ({ remittance: await ctx.invoke(payInvoice, { invoice }) }),
});

const Room = z.object({ room: z.string() });

const confirmer = defineAgent({
  name: 'confirmer',
  version: '1',
  execution: 'blackbox',
  input: Room,
  run: (ctx, { room }) =>
    ctx.await({
      kind: 'approval',
      label: 'move',
      from: `user:${ctx.mission.requester.subject}`,
      allowRequester: true,
      reason: `Move your desk to ${room}?`,
      data: { room },
    }),
});

export const mover = defineAgent({
  name: 'mover',
  version: '1',
  description: 'Moves a desk, once a child has had the requester confirm it.',
  execution: 'blackbox',
  input: Room,
  agents: [confirmer],
  async run(ctx, input) {
    await ctx.spawn(confirmer, input);
    return `Your desk is in ${input.room}.`;
  },
});
