import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathFolders } from '../../runtime/local/programs.ts';

/** The headless shell is Chromium without the browser's own interface, and takes less processor time. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];

const onPath = () => NAMES.flatMap((name) => pathFolders().map((folder) => join(folder, name))).find(existsSync);

/** A Chromium that reaches loopback only. Without one, the test is skipped. */
export async function launchBrowser(context) {
  const executablePath = process.env.CHROMIUM || onPath();
  if (!executablePath && process.env.GODWIT_TEST_NO_SKIP) throw new Error('Chromium is not installed.');
  context.skip(!executablePath, 'Chromium is not on PATH, and CHROMIUM names none');
  const { chromium } = await import('playwright-core');
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-quic', '--disable-gpu'];
  return chromium.launch({ executablePath, args });
}

/** A page of its own browser, which closes with the test. */
export async function pageFor(context) {
  const browser = await launchBrowser(context);
  context.onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 880 } });
  page.setDefaultTimeout(60_000);
  return page;
}
