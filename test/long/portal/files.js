import { readFile } from 'node:fs/promises';
import { PDFDocument, rgb } from 'pdf-lib';
import { expect, test } from 'vitest';
import { PHONE, press, sees } from './windows.js';

/** Two pages, with a red and a blue top left corner. */
async function invoicePdf() {
  const pdf = await PDFDocument.create();
  for (const [text, color] of [
    ['Invoice 1042: 1,250.00 EUR', rgb(1, 0, 0)],
    ['Terms: 30 days', rgb(0, 0, 1)],
  ]) {
    const page = pdf.addPage([595, 842]);
    page.drawRectangle({ x: 0, y: 802, width: 595, height: 40, color });
    page.drawText(text, { x: 50, y: 740, size: 18 });
  }
  return Buffer.from(await pdf.save());
}

const cornerOf = (page) =>
  page
    .locator('canvas[aria-busy=false]')
    .evaluate((canvas) => [...canvas.getContext('2d').getImageData(5, 5, 1, 1).data]);

async function shoot(page, name) {
  if (process.env.GODWIT_SCREENSHOTS) await page.screenshot({ path: `${process.env.GODWIT_SCREENSHOTS}/${name}.png` });
}

export function fileTests(company) {
  test('an invoice is uploaded in a form, and its approver sees it beside the decision, and nothing else', async (context) => {
    const buffer = await invoicePdf();
    const mei = await company.visit(context, 'mei', '/missions/new?agent=payables');
    await press(mei, 'Start');
    await sees(mei, 'Choose a file.');
    await mei.getByLabel('Invoice', { exact: true }).setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer });
    await sees(mei, 'Its type must be PDF or image.');

    const held = [];
    await mei.route('**/v1/files?*', (route) => held.push(route), { times: 1 });
    await mei
      .getByLabel('Invoice', { exact: true })
      .setInputFiles({ name: 'Rechnung März.pdf', mimeType: 'application/pdf', buffer });
    await mei.getByRole('progressbar', { name: 'Uploading Rechnung März.pdf' }).waitFor();
    await mei
      .getByLabel('Papers')
      .setInputFiles(['contract.txt', 'wrong.txt'].map((name) => ({ name, mimeType: 'text/plain', buffer })));
    await mei.getByRole('link', { name: 'contract.txt' }).waitFor();
    await press(mei, 'Start');
    await sees(mei, 'A file is not uploaded yet.');
    await shoot(mei, 'file-field');
    await held[0].abort();
    await press(mei, 'Remove wrong.txt');
    await press(mei, 'Try again');
    await mei.getByRole('link', { name: 'Rechnung März.pdf' }).waitFor();
    await press(mei, 'Start');
    await sees(mei, /Waiting for Tunde Akinyemi/);
    const { id, input, waits } = await company.stack.client.missions.get(mei.url().split('/').at(-1));
    expect(input).toMatchObject({ invoice: { size: buffer.length }, papers: [{ name: 'contract.txt' }] });

    const tunde = await company.visit(context, 'tunde', `/inbox/${waits[0].id}`);
    expect(await cornerOf(tunde)).toEqual([255, 0, 0, 255]);
    expect(await tunde.locator('figcaption').textContent()).toContain('Invoice 1042');
    const boxes = [tunde.getByRole('button', { name: 'Approve' }), tunde.getByRole('figure')];
    const [approve, sheet] = await Promise.all(boxes.map((each) => each.boundingBox()));
    expect([sheet.x > approve.x + approve.width, sheet.y < approve.y]).toEqual([true, true]);
    await shoot(tunde, 'file-approval');
    await tunde.setViewportSize(PHONE);
    await press(tunde, 'Next page');
    await sees(tunde, 'Page 2 of 2');
    expect(await cornerOf(tunde)).toEqual([0, 0, 255, 255]);
    expect(await tunde.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
    await shoot(tunde, 'file-approval-phone');
    expect((await tunde.request.get(`${company.url}/v1/files/${input.papers[0].$file}`)).status()).toBe(404);
    await press(tunde, 'Approve');

    await company.stack.ended({ id });
    const [download] = await Promise.all([
      mei.waitForEvent('download'),
      mei.getByRole('link', { name: 'remittance.txt' }).first().click(),
    ]);
    expect([download.suggestedFilename(), await readFile(await download.path(), 'utf8')]).toEqual([
      'remittance.txt',
      'Paid Rechnung März.pdf',
    ]);
    await press(mei, 'Messages', 'tab');
    await mei.getByRole('tabpanel').getByRole('link', { name: 'contract.txt' }).waitFor();
    await shoot(mei, 'file-mission');
  });

  test('an image is shown, and a file that holds a page never runs, whatever type it claims', async (context) => {
    const { mei } = company.people;
    const html = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"><script>alert(2)</script></svg>';
    const put = (type, content = html) => mei.files.put({ name: '<b>scan</b>.html', type, content });
    const waitFor = async (invoice) => (await company.ask('mei', 'payables', { invoice })).waits[0].id;

    const page = await company.visit(context, 'tunde', `/inbox/${await waitFor(await put('application/pdf'))}`);
    await sees(page, 'This PDF cannot be shown here.');
    const photo = await put('image/png', await page.screenshot());
    await page.goto(`${company.url}/portal/inbox/${await waitFor(photo)}`);
    await page.waitForFunction(() => document.querySelector('figure img')?.naturalWidth === 1280);

    await page.request.post(`${company.url}/v1/session`, { data: { key: mei.key } });
    for (const type of ['text/html', 'image/svg+xml', 'application/pdf', 'text/plain']) {
      const url = `/v1/files/${(await put(type)).$file}`;
      await Promise.all([page.waitForEvent('download'), page.evaluate((to) => location.assign(to), url)]);
      expect(page.url()).toContain('/portal/inbox/');
    }
  });
}
