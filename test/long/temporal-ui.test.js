import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, inject, test } from 'vitest';
import { SEARCH_ATTRIBUTES } from '../../domain/workflow.ts';
import { bothWays } from '../fixtures/world-agents.ts';
import { double, gated, reserve } from '../kit/agents.ts';
import { pageFor } from '../support/browser.js';
import { runCli } from '../support/process.js';
import { stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const [order] = bothWays({
  name: 'order',
  tools: [double, reserve, gated],
  async run(ctx, { url, n }) {
    await ctx.invoke(reserve, { url, body: n });
    return ctx.invoke(gated, { url, body: await ctx.invoke(double, n) });
  },
});

/** With `GODWIT_PICTURES=docs/pictures`, the test also takes the pictures of the manual. */
const picture = (page, name) =>
  process.env.GODWIT_PICTURES && page.screenshot({ path: `${process.env.GODWIT_PICTURES}/${name}.png` });

/** Temporal UI renders each piece of Markdown in a frame of its own. */
async function inFrames(page, find) {
  const look = async () => {
    for (const match of page.frames().map(find)) if (await match.count().catch(() => 0)) return match.first();
  };
  await expect.poll(look, { timeout: 60_000 }).toBeDefined();
  return look();
}

test("in Temporal UI, a failed mission is found by its customer's label, and its link leads to its trace", async (context) => {
  context.skip(!inject('temporalUi'), 'TEMPORAL_ADDRESS names a server whose UI is not known');
  const page = await pageFor(context);
  const langfuse = createServer((request, response) => response.end(request.url));
  await once(langfuse.listen(0, '127.0.0.1'), 'listening');
  context.onTestFinished(() => langfuse.close().closeAllConnections());
  const env = { TEMPORAL_UI_URL: inject('temporalUi'), LANGFUSE_UI_URL: `http://127.0.0.1:${langfuse.address().port}` };
  const stack = await stackFor(context, { agents: [order], env });
  const { url } = await worldFor(context);
  const run = (n, customer) => stack.run(order, { url, n }, { labels: { customer } });
  const [failed, other, waiting] = [await run(-1, 'C123'), await run(-1, 'C456'), await run(1, 'C123')];

  const query = "GodwitStatus = 'failed' AND GodwitLabels = 'customer:C123'";
  await expect.poll(async () => (await stack.temporal.workflow.count(query)).count, { timeout: 60_000 }).toBe(1);
  await page.goto(`${env.TEMPORAL_UI_URL}/namespaces/default/workflows?query=${encodeURIComponent(query)}`);
  const row = page.getByRole('link', { name: failed.id });
  await row.waitFor();
  for (const { id } of [other, waiting]) expect(await page.getByRole('link', { name: id }).count()).toBe(0);
  await picture(page, 'temporal-search');

  await row.click();
  await page.getByRole('tab', { name: 'User Metadata' }).click();
  const link = await inFrames(page, (frame) => frame.getByRole('link', { name: 'Open its trace in Langfuse' }));
  const [trace] = await Promise.all([page.context().waitForEvent('page', { timeout: 60_000 }), link.click()]);
  await trace.waitForURL(failed.links.langfuse);
  expect(await trace.locator('body').innerText()).toBe(`/trace/${failed.traceId}`);

  await page.goto(waiting.links.temporal);
  await page.getByText('Deadline of gated').first().waitFor();
  await picture(page, 'temporal-timeline');
  await page.getByRole('tab', { name: 'User Metadata' }).click();
  await inFrames(page, (frame) => frame.getByText('awaits role:finance'));
  await picture(page, 'temporal-details');
});

test('missions run on a namespace without the search attributes, and are indexed once migrate has added them', async (context) => {
  const plain = await stackFor(context, { worker: false });
  const namespace = `bare-${crypto.randomUUID()}`;
  await plain.temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  const count = (query) =>
    plain.temporal.workflowService.countWorkflowExecutions({ namespace, query }).then(
      ({ count }) => Number(count),
      () => -1,
    );
  await expect.poll(() => count(''), { timeout: 60_000 }).toBe(0);
  const stack = await stackFor(context, {
    agents: bothWays({ name: 'quick', run: () => 1 }),
    env: { TEMPORAL_NAMESPACE: namespace },
  });
  expect((await stack.run('quick-stepwise')).status).toBe('completed');

  const migrate = async (env) => runCli(['migrate', '--json'], { ...stack.env, ...env }, stack.folder);
  expect(await migrate({ TEMPORAL_ADDRESS: '' })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('GodwitLabels (KEYWORD_LIST)'),
  });
  expect(JSON.parse((await migrate()).stdout).registered).toEqual(Object.keys(SEARCH_ATTRIBUTES));
  const indexed = async () => (await stack.run('quick-blackbox')) && count("GodwitStatus = 'completed'");
  await expect.poll(indexed, { timeout: 90_000, interval: 2000 }).toBeGreaterThan(0);
  expect(JSON.parse((await migrate()).stdout).registered).toEqual([]);
});
