import { expect, test } from 'vitest';
import { calling } from '../../support/model.js';
import { inspect, keep } from './looks.js';
import { press, sees } from './windows.js';

const { GODWIT_PICTURES: PICTURES } = process.env;

async function checkImport(page) {
  const buffer = Buffer.from('id,name,title,roles\nnew,Nia Example,Clerk,finance\nkestrel-mei,Mei Tanabe,Manager,\n');
  await press(page, 'Import');
  await page.getByLabel('File', { exact: true }).setInputFiles({ name: 'people.csv', mimeType: 'text/csv', buffer });
  await press(page, 'Check the file');
  await sees(page, 'What would change');
}

async function tryBody(page) {
  await page.getByLabel('Body', { exact: true }).fill('{ "tickets": [{ "order": "A-2002", "amount": 75 }] }');
  await press(page, 'Try it');
  await sees(page, 'A new mission of refunder');
}

/** Each stop is a name, a path, text that shows it has loaded, and what is then done there. */
async function tourOf({ ask, model, people, stack }) {
  const reply = 'Claims are due **within 30 days**:\n\n- Keep the receipt.\n- Ask your manager above $500.';
  const { goal } = model.script([calling('docs_search', { query: 'expenses' }), reply], 'How do I claim expenses?');
  const [question, transfer, inquiry, support, blocked] = await Promise.all([
    ask('beatriz', 'leave-correction', { date: '2026-03-02', shouldBe: 'sick' }),
    ask('anika', 'site-transfer', { site: 'Gdansk' }),
    ask('mei', 'inquiry', { question: 'Who owns Dispatch, and what does the policy say about a leaked credential?' }),
    ask('tomas', 'support', { goal }),
    ask('lukasz', 'tracker', { parcel: 'KF-20417' }),
    ask('tomas', 'refunder', { order: 'A-1042', amount: 380 }),
  ]);
  const [wait] = (await ask('mei', 'refunder', { order: 'A-1187', amount: 640 })).waits;
  await people.joost.waits.decide(wait.id, { decision: 'approve', comment: 'The photos show the damage.' });
  await people.tunde.waits.decide(transfer.waits[0].id, { decision: 'approve', comment: 'We will miss her.' });
  await stack.entry(transfer, ({ terms }) => terms?.label === 'acceptance');
  const tickets = [{ order: 'A-2000', amount: 20 }, { order: 'A-2001' }, {}];
  await stack.fetch('/v1/triggers/tickets', { key: 'a-token', body: { tickets } });
  await stack.fetch('/v1/channels/phone', { body: {} });

  const filter = { ids: [blocked.id] };
  const batch = await stack.client.batches.start({ action: 'migrate', filter, reason: 'The models have changed.' });

  const opens = (name) => (page) => page.getByRole('button', { name }).first().click();
  const mission = `/missions/${transfer.id}`;
  return {
    beatriz: [
      ['inbox', '/inbox', 'Why should it be'],
      ['wait', `/inbox/${wait.id}`, 'The photos show'],
      [
        'edit',
        `/inbox/${wait.id}`,
        'The photos show',
        (page) => opens('Edit…')(page).then(() => page.getByLabel('Amount').fill('600')),
      ],
      [
        'reassign',
        `/inbox/${question.waits[0].id}`,
        'Your answer',
        (page) =>
          opens('Reassign…')(page)
            .then(() => page.getByLabel('New owner').fill('hr'))
            .then(() => sees(page, 'held by')),
      ],
    ],
    admin: [
      ['missions', '/missions', 'Tomás Quiroga', (page) => sees(page, 'ticket A-2000')],
      [
        'selection',
        '/missions?status=blocked',
        'KF-20417',
        (page) => opens('More filters')(page).then(() => page.getByLabel('Select all that match').check()),
      ],
      [
        'batch-start',
        '/missions?status=blocked',
        'KF-20417',
        (page) =>
          opens('Act on them')(page)
            .then(() => page.getByRole('menuitem', { name: 'Migrate' }).click())
            .then(() => sees(page, /\d open mission/)),
      ],
      ['batch', `/missions/batches/${batch.id}`, 'is a script'],
      ['batches', '/missions/batches', '1 failed'],
      ['start', '/missions/new?agent=leave-correction', 'Should be'],
      ['mission', mission, 'Tunde Akinyemi approved it'],
      ['actions', mission, 'Tunde Akinyemi approved it', opens('Actions')],
      [
        'erase',
        mission,
        'Tunde Akinyemi approved it',
        (page) => opens('Actions')(page).then(() => page.getByRole('menuitem', { name: 'Erase' }).click()),
      ],
      ['schedules', '/schedules', 'Next run'],
      ['schedule', '/schedules/leap-day', 'Next runs'],
      ['audit', '/audit', 'A key was made for'],
      ['waits', '/inbox?view=all', 'Only overdue'],
      ['facts', `${mission}?tab=facts`, 'Learned'],
      ['checkpoints', `${mission}?tab=checkpoints`, 'Checkpoint 1'],
      ['messages', `/missions/${support.id}?tab=messages`, 'claim expenses'],
      ['model', `/missions/${support.id}`, 'Docs search', (page) => page.getByRole('option').first().click()],
      ['answer', `/missions/${inquiry.id}`, 'Inquiry documents'],
      [
        'passage',
        `/missions/${inquiry.id}`,
        'Sources',
        (page) => opens(/Security/i)(page).then(() => page.locator('mark').first().waitFor()),
      ],
      ['blocked', `/missions/${blocked.id}`, 'Attempt 3'],
      ['unblock', `/inbox/${blocked.waits[0].id}`, 'What should happen'],
      ['overview', '/overview', 'Tracker:'],
      ['triggers', '/triggers', 'Starts refunder'],
      ['trigger', '/triggers/tickets', 'No rule fits.', tryBody],
      ['channels', '/channels', 'x-hub-signature-256 is missing'],
      ['documents', '/documents', 'passages'],
      ['document', '/documents?id=sample/policies/expenses.md', 'Change readers…'],
      ['directory', '/directory', 'Mei Tanabe'],
      ['person', '/directory?id=kestrel-tunde', 'Reports to'],
      ['delegations', '/delegations', 'Who may decide for whom', opens('New delegation')],
      ['keys', '/keys', 'Mei Tanabe'],
      // Last, since React Aria's announcement of a pending button stays for 7 s after its dialog has gone.
      ['import', '/directory', 'Mei Tanabe', checkImport],
    ],
    nobody: [['sign-in', '/sign-in?error=denied', 'declined']],
  };
}

export function pageTests(company) {
  // GODWIT_PICTURES=docs/pictures retakes the README's picture, and GODWIT_SCREENSHOTS=FOLDER takes one of each page.
  test("passes axe in light and dark, and fits a phone's width", async (context) => {
    const faults = [];
    for (const [who, stops] of Object.entries(await tourOf(company))) {
      const page = await company.visit(context, company.people[who] && who, '/sign-in');
      await page.getByRole('heading', { level: 1 }).waitFor();
      for (const [name, path, loaded, act] of stops) {
        await page.evaluate((to) => history.pushState(null, '', to), `/portal${path}`);
        await sees(page, loaded);
        await act?.(page);
        if (PICTURES && name === 'mission') await page.screenshot({ path: `${PICTURES}/portal.png` });
        faults.push(...(await inspect(page, name)));
        await page.keyboard.press('Escape');
      }
    }
    expect(faults).toEqual([]);
  });

  test('follows the colours of the device, until someone chooses', async (context) => {
    const page = await company.visit(context, 'mei', '/missions');
    await page.emulateMedia({ colorScheme: 'dark' });
    const isDark = () => page.evaluate(() => /\d+/.exec(getComputedStyle(document.body).backgroundColor)[0] < 128);
    await sees(page, 'Start a mission');
    expect(await isDark()).toBe(true);
    await page.getByRole('button', { name: /^Account/ }).click();
    await press(page, 'Light', 'menuitemradio');
    await page.reload();
    expect(await isDark()).toBe(false);
  });

  test('says what to do when no worker polls, Godwit does not answer, or there is nothing to show', async (context) => {
    const env = { TEMPORAL_TASK_QUEUE: 'nobody-polls-this', GODWIT_PUBLIC_URL: '' };
    const idle = await company.stack.startApi({ env });
    context.onTestFinished(idle.stop);
    const page = await company.visit(context, 'admin', '/missions/gone', idle.url);
    await sees(page, 'No worker is polling.');
    await sees(page, 'It may have been erased');

    const loading = sees(page, 'Loading keys…');
    await page.route('**/v1/keys*', (route) => loading.then(() => route.abort()));
    await press(page, 'Keys', 'link');
    await loading;
    await sees(page, 'Godwit did not answer.');
    await keep(page, 'trouble-desktop');
    await page.unrouteAll();
    await press(page, 'Try again');
    await sees(page, 'Mei Tanabe');
  });
}
