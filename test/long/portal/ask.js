import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { runCli } from '../../support/process.js';
import { inspect } from './looks.js';
import { loseReply, PHONE, press, sees } from './windows.js';

const composerOf = (page) => page.getByRole('textbox', { name: 'Message' });
const logOf = (page) => page.getByRole('log');

async function say(page, text) {
  await composerOf(page).fill(text);
  await page.keyboard.press('Enter');
}

export function askTests(company) {
  /** A member with no history. */
  async function newcomer() {
    const name = `guest-${randomUUID()}`;
    company.people[name] = await company.stack.as(name);
    return [name, company.people[name]];
  }

  test('a transfer that was begun on WhatsApp is answered, asked after, interrupted by a question, and stopped', async (context) => {
    const { stack } = company;
    company.people.samir = await stack.as('kestrel-samir');
    const { samir } = company.people;
    const { threadId } = await samir.messages.send({ text: 'I would like a site transfer', channel: 'whatsapp' });
    const page = await company.visit(context, 'samir', '/');
    await page.waitForURL(/\/ask$/);
    await page.getByRole('link', { name: /site transfer Needs your answer by .* via WhatsApp/ }).click();
    const choice = logOf(page).getByRole('button', { name: 'Rotterdam' });
    await choice.waitFor();
    expect(await logOf(page).getByText('Which site do you want').count()).toBe(1);
    await choice.click();
    await sees(logOf(page), /Waiting for Zoë Lindqvist to approve until \d/);
    expect(await page.getByRole('button', { name: 'Approve' }).count()).toBe(0);

    await press(page, 'New conversation', 'link');
    await say(page, 'Any news?');
    await sees(logOf(page), 'Waiting for approval of release');
    await sees(page, 'Send it as a new request');
    expect(new URL(page.url()).searchParams.get('thread')).toBe(threadId);

    await say(page, 'How many days of annual leave do employees get?');
    await page.getByRole('button', { name: /^1 Annual leave/ }).click();
    await sees(page.getByRole('dialog').locator('mark'), '26 days');
    await page.keyboard.press('Escape');
    await page.getByRole('button', { name: 'Poor answer' }).last().click();
    await page.getByRole('button', { name: 'Poor answer', pressed: true }).waitFor();
    const { missionId } = (await samir.messages.list(threadId)).items.at(-1);
    expect((await samir.missions.feedback(missionId)).items).toMatchObject([{ value: false, by: 'kestrel-samir' }]);
    if (process.env.GODWIT_PICTURES) await page.screenshot({ path: `${process.env.GODWIT_PICTURES}/ask.png` });
    expect(await inspect(page, 'ask')).toEqual([]);

    const [transfer, ...others] = (await samir.threads.get(threadId)).open;
    expect([transfer.agent, others]).toEqual(['site-transfer', []]);
    await page.setViewportSize(PHONE);
    await press(page, 'Stop Site transfer');
    await press(page, 'Stop the request');
    await sees(logOf(page), 'It was cancelled.');
    await press(page, 'All conversations', 'link');
    await page.getByRole('link', { name: /^I would like a site transfer just now/ }).waitFor();
  });

  test('a draft and its file survive a reload, a lost reply sends nothing twice, and text streams until it is stopped', async (context) => {
    const [name, guest] = await newcomer();
    async function* endless() {
      yield '**So far** so good';
      await new Promise(context.onTestFinished);
    }
    const { goal } = company.model.script((_request, turn) => (turn === 0 ? 'Hello.' : { text: endless() }));
    const page = await company.visit(context, name, '/ask');
    await sees(page, 'No conversations yet');
    expect(await inspect(page, 'ask-empty')).toEqual([]);

    await composerOf(page).fill('Is <b>5*3*2</b>');
    await page.keyboard.press('Shift+Enter');
    await page.keyboard.type('right?');
    const file = { name: 'sum.txt', mimeType: 'text/plain', buffer: Buffer.from('30') };
    await page.locator('input[type=file]').setInputFiles(file);
    await page.getByRole('link', { name: 'sum.txt' }).waitFor();
    await page.reload();
    expect(await composerOf(page).inputValue()).toBe('Is <b>5*3*2</b>\nright?');
    await loseReply(page, '**/v1/messages');
    await press(page, 'Send');
    await sees(page, 'It is not known whether this was done.');
    expect(await inspect(page, 'ask-lost')).toEqual([]);
    await page.reload();
    await sees(logOf(page), 'I cannot read files');
    const said = logOf(page).getByRole('listitem').filter({ hasText: 'Is <b>5*3*2</b>' });
    expect(await said.count()).toBe(1);
    await said.getByRole('link', { name: 'sum.txt' }).waitFor();
    expect((await guest.missions.list()).items).toHaveLength(1);

    await say(page, 'x'.repeat(50_001));
    await sees(page, 'A message holds at most 50000 characters');
    await expect.poll(() => composerOf(page).inputValue()).toHaveLength(50_001);

    const { threadId, missionId } = await guest.messages.send({ text: goal, channel: 'help', newSubject: true });
    await company.stack.ended({ id: missionId });
    await page.goto(`${company.url}/portal/ask?thread=${threadId}`);
    await say(page, `${goal} Now tell me a story.`);
    await sees(page.getByRole('region', { name: 'The agent is writing' }).locator('strong'), 'So far');
    expect(await inspect(page, 'ask-writing')).toEqual([]);
    await press(page, 'Stop Support');
    await sees(logOf(page), 'It was cancelled.');
  });

  test('a message that fits two requests is held, and a button places it', async (context) => {
    const [name, guest] = await newcomer();
    const start = (order, threadId) =>
      guest.missions.submit({ agent: 'refunder', input: { order, amount: 5 }, threadId }).then(company.stack.settled);
    await start('B-1');
    const second = await start('B-2', 'a/b 100%25?');
    const page = await company.visit(context, name, '/ask');
    await say(page, 'Any news?');
    await sees(page, 'Which of these do you mean?');
    expect(await inspect(page, 'ask-held')).toEqual([]);
    await logOf(page).getByRole('button', { name: /B-2/ }).click();
    await sees(logOf(page), 'Order: B-2 · Amount: 5');
    await sees(logOf(page), 'Waiting for someone with the role finance to approve');
    expect((await company.stack.ledger(second, 'message')).map(({ text }) => text)).toEqual(['Any news?']);

    await company.people.joost.waits.decide(second.waits[0].id, { decision: 'reject', comment: 'Not 5*3*2.' });
    await sees(logOf(page), /Rejected by Joost/);
    await sees(logOf(page).locator('blockquote'), 'Not 5*3*2.');
    for (const { missionId } of (await guest.threads.list()).items.flatMap(({ open }) => open))
      if (missionId !== second.id) await guest.missions.cancel(missionId);

    await page.goto(`${company.url}/portal/ask?thread=gone`);
    await sees(page, 'You have no such conversation');
  });

  test('an approval that a child asks of the requester is listed by the command line, and given in place', async (context) => {
    const [name, { key }] = await newcomer();
    const mission = await company.ask(name, 'mover', { room: 'B12' });
    const threads = (...args) => runCli(['threads', ...args], { GODWIT_URL: company.url, GODWIT_KEY: key });
    const [list, one] = await Promise.all([threads(), threads('get', mission.threadId)]);
    expect(list.stdout).toMatch(new RegExp(`^${mission.threadId} .* waiting +B12$`, 'm'));
    expect(one.stdout).toMatch(/Waiting for approval of move by you until .*: Move your desk to B12\?/);

    const page = await company.visit(context, name, `/ask?thread=${mission.threadId}`);
    await sees(logOf(page), 'Needs your decision');
    await sees(logOf(page), 'Move your desk to B12?');
    expect(await inspect(page, 'ask-approval')).toEqual([]);
    await press(page, 'Approve');
    await sees(logOf(page), `Approved by ${name}.`);
    await sees(logOf(page), 'Your desk is in B12.');
  });
}
