import { expect, vi } from 'vitest';
import { addSample } from '../../../cli/sample.ts';
import { leaveCorrection, purchase, siteTransfer } from '../../../examples/processes/index.ts';
import { startOffice } from '../../../examples/processes/office/server.ts';
import { startApi } from '../../../runtime/api.ts';
import { parseConfig } from '../../../runtime/config/load.ts';
import { launchBrowser } from '../../support/browser.js';
import { startSharedModel } from '../../support/model.js';
import { startStack } from '../../support/stack.js';
import { counter, refunder, tracker } from './agents.js';

export const TICKET = 'a-ticket-of-godwit-dev';
export const DESKTOP = { width: 1280, height: 820 };
export const PHONE = { width: 375, height: 760 };

/** The sample company with its example processes, behind an API that runs as under `godwit dev`. */
export async function startCompany() {
  const [office, model] = await Promise.all([startOffice(), startSharedModel()]);
  vi.stubEnv('KESTREL_OFFICE_URL', office.url);
  const support = {
    description: 'Helps with orders.',
    instructions: 'Help.',
    model: 'scripted',
    tools: ['docs_search'],
  };
  const config = {
    models: { scripted: { ...model.settings(), price: { input: 3, output: 15 } } },
    agents: { support },
  };
  const agents = [leaveCorrection, purchase, siteTransfer, counter, refunder, tracker];
  const stack = await startStack({ agents, config });
  const env = { ...stack.env, GODWIT_PUBLIC_URL: undefined };
  const dev = await startApi(env, parseConfig(config, env), { dev: { ticket: TICKET } });
  await addSample(stack.client);

  const people = { admin: Object.assign(stack.client, { key: stack.key }) };
  for (const name of ['mei', 'tomas', 'tunde', 'anika', 'beatriz', 'joost', 'lukasz']) {
    people[name] = await stack.as(`kestrel-${name}`);
  }
  let browser;

  return {
    stack,
    model,
    people,
    url: dev.url,

    /** A mission that this person submits, once it has stopped. */
    ask: async (who, agent, input) => stack.settled(await people[who].missions.submit({ agent, input })),

    /**
     * A browser in which this person, if any, is signed in. The test fails if a page throws, breaks the content
     * security policy, or asks another origin for anything.
     */
    async visit(context, who, path, { url = dev.url, ...options } = {}) {
      browser ??= await launchBrowser(context);
      const window = await browser.newContext({ viewport: DESKTOP, locale: 'en-GB', ...options });
      const page = await window.newPage();
      page.setDefaultTimeout(60_000);
      const faults = [];
      page.on('pageerror', (error) => faults.push(error.message));
      page.on('dialog', (dialog) => faults.push(dialog.message()) && dialog.dismiss());
      page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
      page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
      context.onTestFinished(async () => {
        await window.close();
        expect(faults).toEqual([]);
      });
      if (who) await window.request.post(`${url}/v1/session`, { data: { key: people[who].key } });
      await page.goto(`${url}/portal${path}`);
      return page;
    },

    async stop() {
      await browser?.close();
      await dev.stop();
      await Promise.all([stack.stop(), office.stop(), model.close()]);
      vi.unstubAllEnvs();
    },
  };
}

/** Waits until the text is on the page. */
export const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

export const press = (page, name, role = 'button') => page.getByRole(role, { name, exact: true }).click();

/** Presses Tab until this element has the focus. */
export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press('Tab');
  }
  throw new Error(`The keyboard does not reach ${locator}.`);
}
