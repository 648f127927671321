import { expect, test } from 'vitest';
import { reportOf } from '../../evaluation/support.js';
import { inspect } from './looks.js';
import { press, sees } from './windows.js';

export function evaluationTests(company) {
  test('an operator saves a mission as a case, and reads a report side by side, worst first', async (context) => {
    const { client } = company.stack;
    const mission = await company.ask('mei', 'inquiry', { question: 'Who owns Dispatch?' });
    const page = await company.visit(context, 'admin', `/missions/${mission.id}`);
    await press(page, 'Actions');
    await page.getByRole('menuitem', { name: 'Save as a case' }).click();
    await page.getByRole('textbox', { name: 'Name' }).fill('<b>Owner</b> of Dispatch');
    await page.getByRole('textbox', { name: 'The result must contain' }).fill('Dispatch\n');
    await press(page, 'Save');
    await sees(page, 'godwit eval --set inquiry');
    const { items } = await client.cases.list({ missionId: mission.id });
    expect(items).toMatchObject([{ name: '<b>Owner</b> of Dispatch', expect: { contains: ['Dispatch'] } }]);

    await client.evaluations.store(
      reportOf([{ candidate: [true] }, { name: 'A refund of 50', missionId: mission.id }]),
    );
    await press(page, 'Evaluations', 'link');
    await page.getByRole('link', { name: /1 worse.*payer@1 on new/ }).click();
    await page.waitForURL(/evaluations\/./);
    await page.reload();
    await sees(page, 'It left its record at step 2.');
    const cells = page
      .getByRole('row', { name: /Not in the record/ })
      .first()
      .getByRole('cell');
    expect(await cells.allInnerTexts()).toEqual([
      expect.stringContaining('{"amount":50}'),
      expect.stringContaining('{"amount":500}'),
    ]);
    expect(await inspect(page, 'evaluation')).toEqual([]);
    await press(page, 'Same (1)', 'tab');
    await sees(page, 'case 0');

    await page.goto(`${company.url}/portal/evaluations?tab=cases`);
    await press(page, 'Remove <b>Owner</b> of Dispatch');
    await press(page, 'Remove it');
    await sees(page, 'No saved cases');
  });
}
