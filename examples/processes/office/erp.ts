// The ERP that ../erp.yaml describes. It ignores idempotency keys, so a repeated request pays twice.
import { readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';
import { extractText } from 'unpdf';
import { z } from 'zod';
import { find, Refusal } from './records.ts';
import type { Books } from './server.ts';

const ORDERS = [{ id: 'PO-7731', supplier: 'Plover Pallets', amount: 4840, iban: 'NL00TEST0123456789' }];

const LABELS = {
  number: 'Invoice number',
  order: 'Your order',
  supplier: 'Supplier',
  amount: 'Total due',
  iban: 'IBAN',
};

const Payment = z.object({
  number: z.string(),
  order: z.string(),
  supplier: z.string(),
  amount: z.coerce.number().positive(),
  iban: z.string(),
  invoice: z.instanceof(Blob).transform(({ size }) => ({ size })),
});
export type Payment = z.infer<typeof Payment> & { id: string; at: string };

export function erpRoutes(app: FastifyInstance, transact: <Reply>(work: (books: Books) => Reply) => Reply): void {
  type ById = { Params: { id: string } };
  app.addContentTypeParser(['application/pdf', 'multipart/form-data'], { parseAs: 'buffer' }, (_, bytes, done) =>
    done(null, bytes),
  );

  app.get('/invoice.pdf', async (_request, reply) => {
    reply.header('content-disposition', 'attachment').type('application/pdf');
    return readFile(new URL('../invoice.pdf', import.meta.url));
  });

  app.post<{ Body: Buffer }>('/captures', ({ body }) => capture(body));

  app.get<ById>('/purchase-orders/:id', async ({ params: { id } }) => {
    const payments = transact(({ records }) => records.payments ?? []).filter(({ order }) => order === id);
    return { ...find(ORDERS, 'purchase order', id), paidBy: payments.map((payment) => payment.id) };
  });

  app.get('/payments', async () => transact(({ records }) => records.payments ?? []));

  app.post<{ Body: Buffer }>('/payments', async ({ body, headers }) => {
    const form = new Response(new Uint8Array(body), { headers: { 'content-type': headers['content-type'] ?? '' } });
    const fields = Payment.parse(Object.fromEntries(await form.formData()));
    return transact(({ records, now }) => {
      const { payments = [] } = records;
      const payment = { id: `PAY-${payments.length + 1}`, at: now.toISOString(), ...fields };
      records.payments = [...payments, payment];
      return payment;
    });
  });

  app.get<ById>('/payments/:id/remittance', async ({ params }, reply) => {
    const { id, at, supplier, amount, iban, number } = transact(({ records }) =>
      find(records.payments ?? [], 'payment', params.id),
    );
    reply
      .header('content-disposition', `attachment; filename="remittance-${id}.txt"`)
      .type('text/plain; charset=utf-8');
    return `To ${supplier}\n\nOn ${at.slice(0, 10)} Kestrel Freight paid €${amount.toFixed(2)} to ${iban}, for invoice ${number}.\n`;
  });
}

async function capture(pdf: Buffer) {
  const pages = await extractText(new Uint8Array(pdf)).catch(() => ({ text: [] }));
  const lines = pages.text.flatMap((page) => page.split('\n'));
  function read(field: keyof typeof LABELS): string {
    const line = lines.find((each) => each.startsWith(`${LABELS[field]}:`));
    if (!line) throw new Refusal(422, `The ERP finds no "${LABELS[field]}:" in this PDF. A model could read it.`);
    return line.slice(line.indexOf(':') + 1).trim();
  }
  const [amount, iban] = [Number(read('amount').replace(/[^\d.]/g, '')), read('iban').replaceAll(' ', '')];
  return { number: read('number'), order: read('order'), supplier: read('supplier'), amount, iban };
}
