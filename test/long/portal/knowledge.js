import { createClient } from 'godwit/client';
import { expect, test } from 'vitest';
import { press, sees } from './windows.js';

const file = (name, content) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) });

export function knowledgeTests(company) {
  test('documents are uploaded past one that cannot be read, found and removed', async (context) => {
    const page = await company.visit(context, 'admin', '/documents');
    await press(page, 'Upload');
    const files = [file('empty.md', ''), file('Parken für Gäste.md', '# Parking\n\nVisitors park in bay nine.')];
    await page.getByLabel('Files').setInputFiles(files);
    await page.getByLabel('Only for these roles').fill('hr');
    await press(page.getByRole('dialog'), 'Upload');
    await sees(page, '1 of 2 files uploaded');
    await press(page, 'Done');
    expect((await company.people.admin.documents.get(files[1].name)).readers).toEqual(['role:hr']);

    await page.getByRole('searchbox').fill('where do visitors park');
    await sees(page, 'bay nine');
    await page.getByRole('searchbox').fill('');
    await page.getByRole('button', { name: 'Parking Restricted' }).click();
    await press(page, 'Remove…');
    await press(page, 'Remove');
    await page.getByText('Parken für Gäste').waitFor({ state: 'detached' });
  });

  test('an import is checked before anything is stored, and the directory is browsed by its links', async (context) => {
    const page = await company.visit(context, 'admin', '/directory?q=noor');
    await press(page, 'Import');
    await page
      .getByLabel('File', { exact: true })
      .setInputFiles(file('new.csv', 'id,name,manager id,shoe\nnoor,Noor Example,kestrel-zoe,38\n'));
    await press(page, 'Check the file');
    await sees(page, 'shoe');
    await expect(company.people.admin.directory.get('noor')).rejects.toMatchObject({ status: 404 });
    await press(page, 'Import 1 entry');
    await press(page, 'Done');
    await page.getByRole('button', { name: 'Noor Example' }).click();
    await press(page, 'Zoë Lindqvist');
    await sees(page, 'Head of People');
  });

  test('a key is shown once, works, and stops working when it is revoked', async (context) => {
    const page = await company.visit(context, 'admin', '/keys');
    await press(page, 'New key');
    await page.getByLabel('For whom').fill('billing-bot');
    await page.getByLabel('Other roles').fill('finance, audit');
    await press(page, 'Make the key');
    const key = await page.getByRole('textbox', { name: 'Key', exact: true }).inputValue();
    const bot = createClient({ url: company.url, key });
    expect(await bot.me()).toMatchObject({ subject: 'billing-bot', roles: ['member', 'finance', 'audit'] });
    await press(page, 'Done');
    await press(page, 'Revoke the key of billing-bot');
    await press(page, 'Revoke');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await expect(bot.me()).rejects.toMatchObject({ status: 401 });
  });
}
