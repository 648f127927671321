import { readFileSync } from 'node:fs';
import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { addSample } from '../../cli/sample.ts';
import { inPackage } from '../../services/package.ts';
import { officeFor } from '../processes/support.js';
import { removeSchedules } from '../schedules/support.js';
import { pageFor } from '../support/browser.js';
import { stackFor } from '../support/stack.js';
import { press, sees } from './portal/windows.js';

const PDF = inPackage('examples/processes/invoice.pdf');

/** Reads the fields from the PDF that it is sent. */
function extract({ messages: [{ files }] }) {
  const after = (label) => new RegExp(`${label}: (.*)`).exec(files[0].text)[1].trim();
  const [amount, iban] = [Number(after('Total due').replace(/[^\d.]/g, '')), after('IBAN').replaceAll(' ', '')];
  const [number, order, supplier] = ['Invoice number', 'Your order', 'Supplier'].map(after);
  return JSON.stringify({ number, order, supplier, amount, iban });
}

test('an invoice is paid once, with an approver away and a worker killed, and the export tells it all', async (context) => {
  const [office, model, stack, page] = await Promise.all([
    officeFor(context),
    startModelServer(extract),
    stackFor(context, { worker: false }),
    pageFor(context),
  ]);
  context.onTestFinished(() => Promise.all([model.close(), removeSchedules(stack, { nightly: {} })]));
  const sample = { GODWIT_CONFIG: inPackage('examples/processes/godwit.yaml'), KESTREL_OFFICE_URL: office.url };
  const withModel = { GODWIT_MODEL: 'gpt-4.1', GODWIT_MODEL_API: 'openai', OPENAI_BASE_URL: model.settings().baseUrl };
  const [worker] = await Promise.all([stack.spawn('worker', { ...sample, ...withModel }), addSample(stack.client)]);
  async function visit(who, path, roles) {
    const person = await stack.as(`kestrel-${who}`, roles);
    await page.request.post(`${stack.url}/v1/session`, { data: { key: person.key } });
    await page.goto(`${stack.url}/portal${path}`);
    return person;
  }
  const shoot = (name) =>
    process.env.GODWIT_SCREENSHOTS && page.screenshot({ path: `${process.env.GODWIT_SCREENSHOTS}/${name}.png` });

  await (await stack.as('kestrel-tunde')).delegations.create({ to: 'kestrel-farah', until: '7d' });
  const mei = await visit('mei', '/missions/new?agent=invoice');
  await page.getByRole('button', { name: 'Invoice', exact: true }).setInputFiles(PDF);
  await page.getByRole('link', { name: 'invoice.pdf' }).waitFor();
  await press(page, 'Start');
  await sees(page, /Waiting for Tunde Akinyemi/);
  const { id, input, waits } = await stack.client.missions.get(page.url().split('/').at(-1));
  expect(model.requests.map(({ messages }) => messages[0].files[0].bytes)).toEqual([readFileSync(PDF)]);

  const joost = await visit('joost', `/inbox/${waits[0].id}`);
  await page.locator('canvas[aria-busy=false]').waitFor();
  expect(await page.locator('figcaption').textContent()).toContain('INV-2041');
  await expect(joost.missions.get(id)).rejects.toMatchObject({ status: 404 });
  await shoot('invoice-approval');
  await press(page, 'Approve');
  await sees(page, 'You have approved this');
  const beatriz = await stack.as('kestrel-beatriz');
  await expect(beatriz.waits.decide(waits[0].id, { decision: 'approve' })).rejects.toMatchObject({ status: 409 });

  await worker.kill();
  await visit('farah', `/inbox/${waits[0].id}`);
  await press(page, 'Approve');
  await stack.entry({ id }, ({ kind }) => kind === 'wait.settled');
  expect(await office.get('/payments')).toEqual([]);
  await stack.spawn('worker', sample);

  await visit('mei', `/missions/${id}`);
  await sees(page, 'Paid €4840.00 to Plover Pallets (PAY-1).');
  await shoot('invoice-paid');
  const downloading = page.waitForEvent('download');
  await page.getByRole('link', { name: 'remittance-PAY-1.txt' }).first().click();
  expect(readFileSync(await (await downloading).path(), 'utf8')).toContain('paid €4840.00 to NL00TEST0123456789');

  // This worker has no model, so the ERP reads the invoice.
  const again = await stack.settled(await mei.missions.submit({ agent: 'invoice', input }));
  expect(again.result).toEqual({ paid: false, answer: 'Nothing was paid. PO-7731 was paid already, by PAY-1.' });
  expect(await office.get('/payments')).toMatchObject([{ amount: 4840, invoice: { size: input.invoice.size } }]);

  await visit('ingrid', '/audit', ['auditor']);
  await sees(page, 'kestrel-farah decides for kestrel-tunde');
  await shoot('audit');
  const exporting = page.waitForEvent('download');
  await press(page, 'JSON Lines', 'link');
  const lines = readFileSync(await (await exporting).path(), 'utf8')
    .trim()
    .split('\n');
  const story = lines
    .map(JSON.parse)
    .filter(({ missionId, kind }) => missionId === id || kind.startsWith('delegation'));
  const call = { body: { amount: 4840, invoice: input.invoice } };
  expect(story).toMatchObject([
    { kind: 'delegation.created', by: 'kestrel-tunde', details: { to: 'kestrel-farah' } },
    { kind: 'started', by: 'kestrel-mei', details: { input } },
    { kind: 'turn' },
    { kind: 'tool', target: 'erp_getOrder' },
    { kind: 'wait.opened', details: { terms: { call: { input: call } } } },
    { kind: 'wait.decided', by: 'kestrel-joost' },
    { kind: 'wait.decided', by: 'kestrel-farah', onBehalfOf: 'kestrel-tunde' },
    { kind: 'wait.settled', details: { status: 'approved' } },
    { kind: 'tool', target: 'pay_invoice', details: { input: call, result: { id: 'PAY-1' } } },
    { kind: 'tool', target: 'erp_getRemittance', details: { result: { name: 'remittance-PAY-1.txt' } } },
    { kind: 'ended', details: { status: 'completed' } },
  ]);
});
