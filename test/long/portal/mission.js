import { expect, test } from 'vitest';
import { press, sees, tabTo } from './windows.js';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';

async function control(page, name) {
  await press(page, 'Actions');
  await page.getByRole('menuitem', { name: `${name}…` }).click();
}

export function missionTests(company) {
  test('a corrected fact asks the manager again, and the checkpoints show what changed', async (context) => {
    const mission = await company.ask('mei', 'site-transfer', { site: 'Gdansk' });
    const page = await company.visit(context, 'admin', `/missions/${mission.id}?tab=facts`);
    await sees(page, 'Now: Ask current manager');
    await press(page, 'Correct Site');
    await page.getByRole('textbox', { name: 'Site' }).fill('Rotterdam');
    await sees(page, 'what it learned from the old value: Move');
    await press(page, 'Correct');
    await sees(page, 'Corrected by admin');
    await sees(page, 'Rotterdam Head Office');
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
    await expectInert(page.getByRole('list', { name: 'Decisions' }));
    await company.people.admin.missions.erase(id);
  });

  test('a blocked mission opens at its error, and is paused, resumed, forked, cancelled and erased', async (context) => {
    const mission = await company.ask('mei', 'tracker', { parcel: 'P-1' });
    const page = await company.visit(context, 'admin', `/missions/${mission.id}`);
    await sees(page, 'Blocked until an operator steps in: a step keeps failing.');
    await sees(page.getByLabel('The selected step'), 'Attempt 3: The carrier answered 503.');

    await press(page, 'Actions');
    const refused = await page.getByRole('menuitem', { disabled: true }).allTextContents();
    expect(refused).toEqual(['Resume…It is not paused.', 'Migrate…Its agent is a script. Fork it instead.']);
    await page.keyboard.press('Escape');
    for (const [name, outcome] of [
      ['Pause', 'Paused: nothing new starts'],
      ['Resume', 'Blocked until'],
      ['Cancel', /^Cancelled (just now|\d)/],
      ['Fork', 'The original'],
    ]) {
      await control(page, name);
      await press(page, `${name} mission`);
      await sees(page, outcome);
    }

    const fork = page.url().split('/').at(-1);
    await press(page, 'Decide', 'link');
    await page.getByLabel('What should happen').selectOption('Give up');
    await press(page, 'Send answer');
    await press(page, 'Tracker', 'link');
    await sees(page, /^Failed: /);
    await control(page, 'Erase');
    await page.getByLabel('I understand').check();
    await press(page, 'Erase mission');
    await page.waitForURL(/missions$/);
    expect(await company.people.admin.missions.tombstone(fork)).toMatchObject({ by: 'admin' });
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

  test('the list keeps its filters in the address, and takes in a new mission by itself', async (context) => {
    const page = await company.visit(context, 'admin', '/missions');
    await page.getByLabel('Agent').selectOption('Counter');
    await page.getByLabel('Label').fill('team:night');
    await page.waitForURL(/agent=counter&label=team%3Anight$/);
    await page.reload();
    await sees(page, 'No mission fits these filters');
    await company.stack.submit('counter', { steps: 2 }, { labels: { team: 'night' } });
    await sees(page, 'Steps: 2');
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
    expect(await page.getByRole('option').count()).toBeLessThan(40);
    expect(await page.locator('*').count()).toBeLessThan(1000);
  });
}
