import { expect, test } from 'vitest';
import { pick, press, sees } from './windows.js';

export function absenceTests(company) {
  test('a manager delegates from the inbox, and the delegate meets her need of a rule under both names', async (context) => {
    const mission = await company.ask('mei', 'invoicer', { payee: '\u202eacme', amount: 400 });
    const [wait] = mission.waits;
    const tunde = await company.visit(context, 'tunde', '/inbox');
    await press(tunde, 'Delegate', 'link');
    await press(tunde, 'New delegation');
    await pick(tunde, 'Who stands in', 'Callum', "Callum O'Rourke");
    await tunde.getByLabel('Until').fill(new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 16));
    await press(tunde, 'Delegate');
    await sees(tunde, /Callum .* stands in for you/);
    context.onTestFinished(async () => {
      for (const { id } of (await company.stack.client.delegations.list()).items)
        await company.stack.client.delegations.delete(id);
    });

    await company.people.joost.waits.decide(wait.id, { decision: 'approve' });
    const beatriz = await company.visit(context, 'beatriz', `/inbox/${wait.id}`);
    await sees(beatriz, 'Your part of the rule is met already. It still needs Tunde Akinyemi.');

    const callum = await company.visit(context, 'callum', `/inbox/${wait.id}`);
    await sees(callum, 'You stand in for Tunde Akinyemi. Both names are recorded.');
    await sees(callum, 'Delegated to you');
    expect(Number(await callum.locator('.tally').textContent())).toBeGreaterThan(0);
    expect(await callum.getByLabel('Who must approve').textContent()).toMatch(/Tunde.*Still needed.*Approved by Joost/);
    expect(await callum.getByRole('article').textContent()).toMatch(/^[^\u202e]*\\u202eacme[^\u202e]*EUR[^\u202e]*$/);
    await press(callum, 'Edit…');
    await callum.getByLabel('Amount').fill('155');
    await press(callum, 'Approve with changes');
    await sees(callum, /multiple of 10/);
    await press(callum, 'Go back');
    await press(callum, 'Approve');
    await sees(callum, /Approved by Joost Verbeek and Callum .* for Tunde Akinyemi\./);

    await press(tunde, /^End: /);
    await press(tunde, 'End it');
    await sees(tunde, 'Nobody stands in for anybody');
  });
}
