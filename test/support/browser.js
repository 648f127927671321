import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

const onPath = () =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find(existsSync);

/** A page of Chromium that reaches loopback only, and closes with the test. Without Chromium, the test is skipped. */
export async function pageFor(context) {
  const executablePath = process.env.CHROMIUM || onPath();
  if (!executablePath && process.env.GODWIT_TEST_NO_SKIP) throw new Error('Chromium is not installed.');
  context.skip(!executablePath, 'Chromium is not on PATH, and CHROMIUM names none');
  const { chromium } = await import('playwright-core');
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-quic'];
  const browser = await chromium.launch({ executablePath, args });
  context.onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 880 } });
  page.setDefaultTimeout(60_000);
  return page;
}
