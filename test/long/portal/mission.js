import { expect, test } from 'vitest';
import { shipping } from './agents.js';
import { DESKTOP, press, sees, tabTo } from './windows.js';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';

async function control(page, name) {
  await press(page, 'Actions');
  await page.getByRole('menuitem', { name: `${name}…` }).click();
}

export function missionTests(company) {
  test('a corrected fact asks the manager again, and the checkpoints show what changed', async (context) => {
    const mission = await company.ask('callum', 'site-transfer', { site: 'Gdansk' });
    const page = await company.visit(context, 'admin', `/missions/${mission.id}?tab=facts`);
    await sees(page, 'Now: Ask current manager');
    await press(page, 'Correct Site');
    await page.getByRole('textbox', { name: 'Site' }).fill('Rotterdam');
    await sees(page, 'what it learned from the old value: Move');
    await press(page, 'Correct');
    await sees(page, 'Corrected by admin');
    await sees(page, 'Rotterdam Head Office');
    await sees(page.locator('.page-head'), 'Site: Rotterdam');
    await company.stack.entry(mission, ({ terms }) => terms?.reason.includes('for Rotterdam'));

    await press(page, 'Checkpoints', 'tab');
    await page.locator('dd', { hasText: 'was Gdansknow Rotterdam' }).waitFor();
  });

  test('a citation opens its passage in the document', async (context) => {
    const question = 'How many days of annual leave do employees get?';
    const { id, result } = await company.ask('mei', 'inquiry', { question });
    const page = await company.visit(context, 'mei', `/missions/${id}`);
    await tabTo(page, page.getByRole('button', { name: /^1 / }));
    await page.keyboard.press('Enter');
    const paper = page.getByLabel("The document's text");
    await sees(paper, 'This page is sample data.');
    const words = (text) => text.replace(/[\s*]+/g, ' ').trim();
    expect(words((await paper.locator('mark').allTextContents()).join(''))).toBe(words(result.citations[0].quote));
  });

  test('model text is shown as it comes; HTML in it, a goal, a document or a comment is text; no image loads', async (context) => {
    let finish;
    const held = new Promise((resolve) => {
      finish = resolve;
    });
    async function* text() {
      yield `**So far** ${HOSTILE} ![chart](http://127.0.0.1:9/pixel.png) [press](javascript:alert(3))`;
      await held;
      yield ' The end.';
    }
    const { goal } = company.model.script([{ text: text() }], HOSTILE);
    const { id } = await company.people.admin.missions.submit({ agent: 'support', input: { goal } });
    const page = await company.visit(context, 'admin', `/missions/${id}`);
    const expectInert = async (holder) => {
      await holder.getByText(HOSTILE).first().waitFor();
      expect(await page.locator('body :is(script, img:not(.brand img), a[href^=javascript])').count()).toBe(0);
    };

    const writing = page.getByRole('region', { name: 'The model is writing' });
    await expectInert(writing);
    expect(await writing.locator('strong').textContent()).toBe('So far');
    await sees(writing, '[Image not loaded: chart]');
    finish();
    await sees(page.getByRole('region', { name: 'Answer' }), 'The end.');
    await press(page, 'Messages', 'tab');
    await expectInert(page.getByRole('tabpanel').getByRole('listitem').first());

    const bytes = new TextEncoder().encode(`Zebras ${HOSTILE}`);
    await company.people.admin.documents.put({ id: 'hostile.txt', bytes });
    await page.goto(`${company.url}/portal/documents?q=zebras`);
    await page.getByRole('button', { name: /Zebras/ }).click();
    await expectInert(page.getByRole('dialog'));
    await company.people.admin.documents.remove('hostile.txt');

    const [wait] = (await company.ask('mei', 'refunder', { order: 'A-2', amount: 5 })).waits;
    await company.people.joost.waits.decide(wait.id, { decision: 'reject', comment: HOSTILE });
    await page.goto(`${company.url}/portal/inbox/${wait.id}`);
    await expectInert(page.getByRole('list', { name: 'History' }));
    await company.people.admin.missions.erase(id);
  });

  test('a blocked mission opens at its error, and is paused, resumed, forked, cancelled and erased', async (context) => {
    const mission = await company.ask('mei', 'tracker', { parcel: 'P-1' });
    const page = await company.visit(context, 'admin', `/missions/${mission.id}`);
    await sees(page, 'Blocked until an operator steps in: a step keeps failing.');
    await sees(page.getByLabel('The selected step'), 'Attempt 3: The carrier answered 503.');

    await press(page, 'Actions');
    const refused = await page.getByRole('menuitem', { disabled: true }).allTextContents();
    expect(refused).toEqual([
      'Resume…It is not paused.',
      'Migrate…Its agent is a script. Fork it instead.',
      'Save as a case…It has not ended.',
    ]);
    await page.keyboard.press('Escape');
    for (const [name, outcome] of [
      ['Pause', 'Paused: nothing new starts'],
      ['Resume', 'Blocked until'],
      ['Cancel', /^Cancelled (just now|\d)/],
      ['Fork', 'The original'],
    ]) {
      await control(page, name);
      await page.getByRole('textbox', { name: 'Reason' }).fill(`${name} it.`);
      await press(page, `${name} mission`);
      await sees(page, outcome);
    }

    await sees(page, 'admin forked this from another mission: Fork it.');
    const fork = page.url().split('/').at(-1);
    await press(page, 'Decide', 'link');
    await page.getByLabel('What should happen').selectOption('Give up');
    await press(page, 'Send answer');
    await press(page, 'Tracker', 'link');
    await sees(page, /^Failed: /);

    await press(page, 'The original', 'link');
    await sees(page.getByRole('region', { name: 'Forks' }), /Forked by admin, .*: Fork it./);
    await control(page, 'Erase');
    await sees(page.getByRole('region', { name: 'Its copies' }), 'Tracker: Parcel: P-1');
    await page.getByLabel('Also erase these').check();
    await page.getByLabel('I understand').check();
    await page.getByRole('textbox', { name: 'Reason' }).fill('She asked.');
    await press(page, 'Erase mission');
    await sees(page, 'admin erased it.');
    await sees(page, 'She asked.');
    await sees(page, 'No other mission holds any of its text.');
    expect(await company.people.admin.missions.tombstone(fork)).toMatchObject({ by: 'admin' });
  });

  test('a call in flight is shown, a late pause says so, and a mission is seen to be cancelling', async (context) => {
    const { missions } = company.people.admin;
    const mission = await company.stack.submit('shipper');
    context.onTestFinished(() => shipping.finish?.());
    const page = await company.visit(context, 'admin', `/missions/${mission.id}`);
    await sees(page, 'Working on “Ship parcel”.');
    await control(page, 'Erase');
    await sees(page, 'It has not ended.');
    await press(page, 'Go back');

    await control(page, 'Pause');
    await page.getByRole('textbox', { name: 'Reason' }).fill('Wrong address.');
    await page.reload();
    await control(page, 'Pause');
    await missions.pause(mission.id);
    await press(page, 'Pause mission');
    await sees(page, 'Someone did this just before you');
    expect(await page.getByRole('textbox', { name: 'Reason' }).inputValue()).toBe('Wrong address.');
    await press(page, 'Go back');

    await missions.cancel(mission.id, { reason: 'Not needed.' });
    await sees(page, 'Being cancelled. “Ship parcel” is finishing');
    shipping.finish();
    await sees(page, /^Cancelled (just now|\d)/);
    await sees(page, 'Ship parcel has no way to be undone.');
    await sees(page.getByRole('status'), 'admin cancelled it: Not needed.');
  });

  test('a mission is migrated to the chosen version, and begins its step again', async (context) => {
    const mission = await company.ask('mei', 'reminder', {});
    const page = await company.visit(context, 'admin', `/missions/${mission.id}`);
    await control(page, 'Migrate');
    await page.getByRole('combobox', { name: 'Version' }).selectOption('2');
    await page.getByLabel('Undo the step in progress').check();
    await page.getByRole('textbox', { name: 'Reason' }).fill('A day is too long.');
    await press(page, 'Migrate mission');
    await sees(page, 'Reminded by version 2');
    expect(await company.stack.ledger(mission, 'migration')).toMatchObject([
      { from: '1', version: '2', by: 'admin', reason: 'A day is too long.' },
    ]);
  });

  test('the list keeps its filters and its place, and takes in a new mission by itself', async (context) => {
    const page = await company.visit(context, 'admin', '/missions');
    await page.getByLabel('Agent').selectOption('Counter');
    await page.getByLabel('Label').fill('team:night');
    await page.waitForURL(/agent=counter&label=team%3Anight$/);
    await page.reload();
    await sees(page, 'No mission fits these filters');
    await company.stack.submit('counter', { steps: 2 }, { labels: { team: 'night' } });
    const row = page.getByRole('link', { name: /Steps: 2/ });
    await page.setViewportSize({ width: DESKTOP.width, height: 200 });
    await row.hover();
    const top = await page.evaluate(() => new Promise(requestAnimationFrame).then(() => scrollY));
    expect(top).toBeGreaterThan(0);
    await row.click();
    await page.locator('.back').click();
    await page.waitForURL(/agent=counter&label=team%3Anight$/);
    await page.waitForFunction((before) => scrollY === before, top);
  });

  test('of 5,000 steps only those in view are drawn, and the keyboard reaches the last', async (context) => {
    const { id } = await company.ask('mei', 'counter', { steps: 5000 });
    const page = await company.visit(context, 'mei', `/missions/${id}`);
    await sees(page, '5,000 steps in');
    await page.getByRole('listbox').focus();
    await page.keyboard.press('End');
    await page.locator('[aria-posinset="4995"]').waitFor();
    expect(await page.getByRole('option', { selected: true }).getAttribute('aria-posinset')).toBe('5000');
    expect(await page.getByLabel('The selected step').textContent()).toMatch(/Result\d+$/);
    expect((await page.getByLabel('The selected step').boundingBox()).y).toBeLessThan(DESKTOP.height - 80);
    expect(await page.getByRole('option').count()).toBeLessThan(40);
    expect(await page.locator('*').count()).toBeLessThan(1000);
  });
}
