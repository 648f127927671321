import { expect, test } from 'vitest';
import { TICKET } from './company.js';
import { PHONE, press, sees, tabTo } from './windows.js';

export function inboxTests(company) {
  test('a mission is started from its form, approved on a phone by another person, and seen to finish', async (context) => {
    const mei = await company.visit(context, 'mei', '/missions');
    await press(mei, 'Start a mission', 'link');
    await mei.getByText('Purchase', { exact: true }).click();
    await mei.getByLabel('Item').fill('two desks');
    await mei.getByLabel('Amount').fill('1,500');
    await press(mei, 'Start');
    await sees(mei, 'without commas');
    await mei.getByLabel('Amount').fill('500');
    await press(mei, 'Start');
    await sees(mei, 'Waiting for Tunde Akinyemi to approve “Reserve budget”');
    await mei.evaluate(() => Object.assign(window, { neverReloaded: true }));
    const { id, waits } = await company.stack.client.missions.get(mei.url().split('/').at(-1));

    // The link of a notification, before he has signed in.
    const tunde = await company.visit(context, undefined, `/inbox/${waits[0].id}`);
    await tunde.setViewportSize(PHONE);
    await tunde.getByLabel('Key').fill('not-a-key');
    await press(tunde, 'Sign in');
    await sees(tunde, 'This key is unknown');
    await tunde.getByLabel('Key').fill(company.people.tunde.key);
    await press(tunde, 'Sign in');
    await sees(tunde, 'Mei Tanabe asks for $500 to buy two desks.');
    await sees(tunde, 'At the deadline it counts as refused, and this is not done.');
    await press(tunde, 'Approve');
    await sees(tunde, 'Approved by Tunde Akinyemi.');

    await sees(mei, 'Waiting for “Quote” from someone in Supplier');
    await (await company.stack.as('acme', ['supplier'])).missions.send(id, 'quote', { price: 480 });
    await sees(mei, 'Ordered two desks for $480');
    expect(await mei.evaluate(() => window.neverReloaded)).toBe(true);
  });

  test('an edit shows its difference, counts towards a quorum, and whoever comes second sees who decided', async (context) => {
    const mission = await company.ask('mei', 'refunder', { order: 'A-1', amount: 400 });
    const path = `/inbox/${mission.waits[0].id}`;
    const joost = await company.visit(context, 'joost', path);
    await press(joost, 'Edit…');
    await sees(joost, 'Change something first.');
    await joost.getByLabel('Amount').fill('4000');
    await press(joost, 'Approve with changes');
    await joost.locator('[aria-invalid=true]').waitFor();
    await joost.getByLabel('Amount').fill('250');
    expect(await joost.getByLabel('Your changes').locator('del, ins').allTextContents()).toEqual([
      'was 400',
      'now 250',
    ]);
    await press(joost, 'Approve with changes');
    await sees(joost, 'You have approved this. It needs someone else too.');
    expect(await joost.getByRole('article').textContent()).toMatch(/first asked.*was 400now 250.*1 of 2/);

    await company.people.beatriz.waits.decide(mission.waits[0].id, { decision: 'approve', revision: 2 });
    await sees(joost, 'Approved by Joost Verbeek and Beatriz Salgado.');
    expect((await company.stack.ended(mission)).result).toEqual({ paid: 250 });
  });

  test('an edit that comes mid-decision must be read, and a comment outlives it and the session', async (context) => {
    const [wait] = (await company.ask('mei', 'refunder', { order: 'A-3', amount: 40 })).waits;
    const next = `/portal/inbox/${wait.id}`;
    const page = await company.visit(context, 'joost', `/sign-in?${new URLSearchParams({ error: 'denied', next })}`);
    await page.getByLabel('Comment').fill('Forty is fair.');
    await page.context().clearCookies();
    await sees(page, 'Your session has ended');
    await page.getByLabel('Key').fill(company.people.joost.key);
    await press(page, 'Sign in');
    expect(await page.getByLabel('Comment').inputValue()).toBe('Forty is fair.');

    await company.people.beatriz.waits.decide(wait.id, { decision: 'approve', input: { order: 'A-3', amount: 900 } });
    await sees(page, 'Beatriz Salgado edited this while you had it open.');
    expect(await page.getByRole('button', { name: 'Approve' }).isDisabled()).toBe(true);
    await press(page, 'I have read the change');
    await press(page, 'Approve');
    await sees(page.getByRole('list', { name: 'Decisions' }), 'Forty is fair.');
  });

  test('by keyboard alone, a wait is opened from the list and rejected with a reason', async (context) => {
    const mission = await company.ask('lukasz', 'purchase', { item: 'a boat', amount: 9000 });
    const page = await company.visit(context, 'anika', '/inbox');
    await tabTo(page, page.getByRole('link', { name: /a boat/ }));
    await page.keyboard.press('Enter');
    await tabTo(page, page.getByRole('button', { name: 'Reject…' }));
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.type('We have no water.');
    await page.keyboard.press('Control+Enter');
    await sees(page, 'Rejected by Anika Deshmukh.');
    await sees(page, 'Nothing is waiting for you');
    expect((await company.stack.ended(mission)).result.answer).toContain('We have no water.');
  });

  test("dev's link signs in, and acting as a sample person answers a question and hands a wait on", async (context) => {
    const question = await company.ask('tomas', 'site-transfer', { site: 'somewhere warm' });
    const page = await company.visit(context, undefined, `/sign-in#ticket=${TICKET}`);
    await page.waitForURL(`${company.url}/portal/inbox`);
    const actAs = async (name) => {
      await page.getByRole('button', { name: /^Account/ }).click();
      await press(page, 'Act as a sample person…', 'menuitem');
      await page.getByRole('dialog').getByRole('button', { name }).click();
    };

    await actAs('Tomás Quiroga');
    await page.getByRole('link', { name: /Which site/ }).click();
    await page.getByLabel('Your answer').selectOption('Rotterdam');
    await press(page, 'Send answer');
    await sees(page, 'Answered by Tomás Quiroga.');

    await actAs('Tunde Akinyemi');
    await page.getByRole('link', { name: /May Tomás Quiroga leave .* for Rotterdam/ }).click();
    await press(page, 'Reassign…');
    await page.getByLabel('Find a person or a role').fill('Ingrid');
    await page.getByLabel('New owner').selectOption({ label: 'Ingrid Halvorsen, Chief Executive' });
    await page.getByLabel('Reason').fill('I am on leave.');
    await press(page, 'Reassign');
    await sees(page, 'This wait cannot be shown');
    expect((await company.stack.settled(question)).waits).toMatchObject([{ owners: ['user:kestrel-ingrid'] }]);

    await page.getByRole('button', { name: /^Account/ }).click();
    await press(page, 'Sign out', 'menuitem');
    await sees(page, 'Sign in to Godwit');
    expect((await page.request.get(`${company.url}/v1/me`)).status()).toBe(401);
  });
}
