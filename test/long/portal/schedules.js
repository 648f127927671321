import { expect, test } from 'vitest';
import { press, sees } from './windows.js';

export function scheduleTests(company) {
  test('is paused with a reason, run by hand, and resumed', async (context) => {
    const page = await company.visit(context, 'admin', '/schedules');
    await sees(page, /At 02:00, on day 29 of the month, only in February \(Europe\/Amsterdam\)/);
    await press(page, 'Pause leap-day');
    await page.getByLabel('Reason').fill('5*3*2 <b>days</b>');
    await press(page, 'Pause');
    await sees(page, '5*3*2 <b>days</b>');

    await press(page, 'Run now: leap-day');
    await press(page, 'Run now');
    await page.waitForURL(/missions\/[\w-]+$/);
    const { lastRuns } = await company.stack.client.schedules.get('leap-day');
    expect(lastRuns).toMatchObject([{ by: 'admin', missionId: page.url().split('/').at(-1) }]);

    await page.goto(`${company.url}/portal/schedules/leap-day`);
    await sees(page, 'run by admin');
    await press(page, 'Resume leap-day');
    await press(page, 'Resume');
    await sees(page, 'Next runs');
    const { stdout } = await company.stack.cli('schedules');
    expect(stdout).toMatch(/leap-day +inquiry +0 2 29 2 \* \(Europe\/Amsterdam\) +active +\d{4}-02-29T01:00/);
  });
}
