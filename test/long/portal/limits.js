import { defineAgent, defineTool, z } from 'godwit';
import { expect, test } from 'vitest';
import { press, sees } from './windows.js';

const sync = defineTool({
  name: 'sync',
  description: 'Syncs one account.',
  input: z.any(),
  effect: 'read',
  limit: { rate: '2/d' },
  run: () => new Promise((resolve) => setTimeout(resolve, 300, 'synced')),
});

export const syncer = defineAgent({
  name: 'syncer',
  version: '1',
  input: z.any(),
  tools: [sync],
  run: (ctx) => Promise.all([1, 2, 3].map((account) => ctx.invoke(sync, { account }))),
});

export const caps = [{ costUsd: 0, per: 'month', by: 'label:team', only: 'thrift' }];

export function limitTests(company) {
  test("a mission's page says what its call is queued for", async (context) => {
    const mission = await company.stack.submit('syncer');
    const page = await company.visit(context, 'admin', `/missions/${mission.id}`);
    await sees(page, 'for the limit of the tool “Sync”, and waits its turn');
    await page.getByRole('option').filter({ hasText: 'Queued' }).last().click();
    await page.getByRole('region', { name: 'The selected step' }).getByText('for the limit of the tool').waitFor();
    await company.stack.client.missions.cancel(mission.id);
  });

  test('an admin raises a spent cap, and the mission that it blocks goes on', async (context) => {
    const { goal } = company.model.script(['Done.']);
    const mission = await company.stack.run('support', { goal }, { labels: { team: 'thrift' } });
    const page = await company.visit(context, 'admin', '/overview');
    await sees(page, 'Blocks 1 mission');
    await press(page, 'Raise the cap of thrift');
    await page.getByLabel('New limit, in US dollars').fill('25');
    await page.getByLabel('Reason').fill('Quarter end.');
    await press(page, 'Raise the cap');
    await sees(page, 'Quarter end.');
    expect(await company.stack.ended(mission)).toMatchObject({ status: 'completed' });
  });
}
