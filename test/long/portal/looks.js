import axe from 'axe-core';
import { DESKTOP, PHONE } from './windows.js';

const { GODWIT_SCREENSHOTS: SCREENSHOTS } = process.env;

/** What is wrong with the page as it stands: axe's findings in light and dark, and being too wide for a phone. */
export async function inspect(page, name) {
  const faults = await faultsOf(page);
  await keep(page, `${name}-desktop`);
  await page.setViewportSize(PHONE);
  // A menu finds its new place in the frame after a resize.
  await page.evaluate(() => new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame)));
  const isTooWide = () =>
    document.documentElement.scrollWidth > innerWidth || document.querySelector('[role=log]')?.scrollWidth > innerWidth;
  if (await page.evaluate(isTooWide)) faults.push('too wide');
  await keep(page, `${name}-phone`);
  await page.setViewportSize(DESKTOP);
  return faults.map((fault) => `${name}: ${fault}`);
}

async function faultsOf(page) {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  return page.evaluate(async () => {
    const faults = [];
    const { documentElement: root } = document;
    for (const [theme, only] of [['light'], ['dark', ['color-contrast', 'link-in-text-block']]]) {
      root.dataset.theme = theme;
      const { violations } = await window.axe.run({ resultTypes: ['violations'], ...(only && { runOnly: only }) });
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      faults.push(...serious.map(({ id, nodes }) => `${theme}: ${id}: ${nodes[0].html}`));
    }
    root.dataset.theme = 'light';
    return faults;
  });
}

export async function keep(page, name) {
  if (!SCREENSHOTS) return;
  const fullPage = (await page.locator('[role=dialog]').count()) === 0;
  for (const theme of name.endsWith('desktop') ? ['dark', 'light'] : ['light']) {
    await page.evaluate((chosen) => Object.assign(document.documentElement.dataset, { theme: chosen }), theme);
    await page.screenshot({ path: `${SCREENSHOTS}/${name}-${theme}.png`, fullPage });
  }
}
