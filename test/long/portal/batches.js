import { expect, test } from 'vitest';
import { press, sees, tabTo } from './windows.js';

export function batchTests(company) {
  test('an operator filters the list, acts on a selection by keyboard, and then on all that match', async (context) => {
    const { stack } = company;
    const track = (parcel) => company.ask('callum', 'tracker', { parcel });
    const [first, second] = await Promise.all([
      track('ZX-71 to Århus'),
      track('ZX-72 to Århus'),
      track('ZX-73 to Oslo'),
    ]);
    const page = await company.visit(context, 'admin', '/missions');
    await page.getByRole('searchbox', { name: 'Words' }).fill('arhus');
    await page.waitForURL(/q=arhus$/);
    await press(page, 'More filters');
    await page.getByLabel('Blocked because').selectOption('A step keeps failing');
    await page.getByLabel('Started from').fill('2020-01-01T09:00');
    await page.waitForURL(/q=arhus&blocked=retries_spent&from=20/);
    await page.reload();
    await expect.poll(() => page.getByRole('link', { name: /Tracker/ }).count(), { timeout: 60_000 }).toBe(2);

    await tabTo(
      page,
      page
        .getByRole('checkbox', { name: /ZX-71/ })
        .or(page.getByRole('checkbox', { name: /ZX-72/ }))
        .first(),
    );
    await page.keyboard.press('Space');
    await sees(page, '1 selected');
    const [ticked, other] = (await page.getByRole('checkbox', { name: /ZX-71/ }).isChecked())
      ? [first, second]
      : [second, first];
    await page.keyboard.press('Shift+Tab');
    await page.keyboard.press('Enter');
    await page.getByRole('menuitem', { name: 'Retry' }).press('Enter');
    await sees(page, '1 open mission.');
    await page.getByRole('textbox', { name: 'Reason' }).fill('The carrier is back.');
    await page.keyboard.press('Enter');
    await sees(page, '1 done');
    expect(await stack.ledger(ticked, 'wait.decided')).toMatchObject([
      { by: 'admin', comment: 'The carrier is back.' },
    ]);
    expect(await stack.ledger(other, 'wait.decided')).toEqual([]);

    await page.goto(`${company.url}/portal/missions?q=arhus`);
    await page.getByLabel('Select all that match').check();
    await press(page, 'Act on them');
    await page.getByRole('menuitem', { name: 'Migrate' }).click();
    await page.getByRole('textbox', { name: 'Reason' }).fill('New settings.');
    await press(page, 'Migrate 2 missions');
    await sees(page, '0 done, 2 failed');
    await sees(page, 'is a script');

    await page.getByRole('link', { name: first.id }).click();
    await press(page, 'Actions');
    await page.getByRole('menuitem', { name: 'Label' }).click();
    await page.getByRole('textbox', { name: 'Key' }).fill('carrier');
    await page.getByRole('textbox', { name: 'Value' }).fill('north');
    await press(page, 'Add label');
    await sees(page, 'labelled it carrier:north');
    await page.getByRole('link', { name: 'carrier:north' }).waitFor();
  });
}
