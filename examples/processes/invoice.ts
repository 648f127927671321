// An invoice, from PDF to payment. Its tools are the operations of erp.yaml, and their rules are in godwit.yaml.
import { type Context, defineAgent, type FileRef, file, StepError, z } from 'godwit';
import { isRefusal } from './refusal.ts';

const Fields = z.object({
  number: z.string().describe("The invoice's own number"),
  order: z.string().describe('Our purchase order'),
  supplier: z.string(),
  amount: z.number().describe('The total due, in euros'),
  iban: z.string().describe('The account to pay, without spaces'),
});
type Fields = z.infer<typeof Fields>;

const Order = Fields.pick({ supplier: true, amount: true, iban: true }).extend({ paidBy: z.array(z.string()) });
const Payment = z.object({ id: z.string(), amount: z.number(), supplier: z.string() });

export const invoice = defineAgent({
  name: 'invoice',
  version: '1',
  description: "Pays a supplier's invoice, if it matches its purchase order and two people approve.",
  input: z.object({ invoice: file({ accept: ['application/pdf'], maxBytes: 1_000_000 }) }),
  tools: ['erp'],

  async run(ctx, { invoice }) {
    try {
      const fields = await readFields(ctx, invoice);
      const order = Order.parse(await ctx.invoke('erp_getOrder', { id: fields.order }));
      const differences = compare(fields, order);
      if (differences.length > 0) return { paid: false, answer: `Nothing was paid. ${differences.join(' ')}` };

      // The invoice is an argument of the gated call, so the approvers see it, and nothing else of the mission.
      const { id, amount, supplier } = Payment.parse(await ctx.invoke('pay_invoice', { body: { ...fields, invoice } }));
      const remittance = await ctx.invoke('erp_getRemittance', { id });
      return { paid: true, remittance, answer: `Paid €${amount.toFixed(2)} to ${supplier} (${id}).` };
    } catch (error) {
      const isUnmatched = error instanceof StepError && /^http_(404|422)$/.test(error.code);
      if (!isRefusal(error) && !isUnmatched) throw error;
      return { paid: false, answer: `Nothing was paid. ${error.message}` };
    }
  },
});

/** A model reads any layout, and scans too. Without one, the ERP's own capture reads the layout of the sample. */
async function readFields(ctx: Context, invoice: FileRef): Promise<Fields> {
  if (!ctx.agent.models.includes('default')) return Fields.parse(await ctx.invoke('erp_capture', { body: invoice }));
  const prompt = 'Read the fields of this invoice.';
  return (await ctx.turn({ prompt, files: [invoice], output: Fields, model: 'default' })).output;
}

/** An invoice is a stranger's text, so the money goes only where the ERP already says that it should. */
function compare(fields: Fields, order: z.infer<typeof Order>): string[] {
  const wrong = (['supplier', 'amount', 'iban'] as const).filter((name) => fields[name] !== order[name]);
  return [
    ...wrong.map((name) => `The invoice's ${name} is ${fields[name]}, and ${fields.order} has ${order[name]}.`),
    ...order.paidBy.map((payment) => `${fields.order} was paid already, by ${payment}.`),
  ];
}
