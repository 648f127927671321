import { createClient } from 'godwit/client';
import { expect, test } from 'vitest';
import { statusOf } from '../api/support.js';
import { caller, gated, gatedTools } from '../fixtures/gated-agents.ts';
import { worldFor } from '../support/world.js';
import { approve, sharedCompany } from './support.js';

const agents = caller('clerk', [...gatedTools, gated('leave', { from: 'manager' })]);
const company = sharedCompany(() => ({ agents, config: { policy: { tools: { retryable: { roles: ['buyer'] } } } } }));

async function viaBot(onBehalfOf, roles = ['channel', 'operator', 'finance']) {
  const { key } = await company.stack.as('chat-bot', roles);
  return createClient({ url: company.stack.url, key, onBehalfOf });
}

test('a person is one subject by id, address or alias, with the roles of key and directory', async () => {
  for (const name of ['fay', 'FAY@example.com', 'slack:Fäy']) {
    expect(await (await company.stack.as(name, ['auditor'])).me()).toEqual({
      name: 'Fay Example',
      tenant: 'default',
      subject: 'fay',
      roles: ['auditor', 'finance'],
    });
  }
});

test("a chat bot acts for the sender, with only the sender's rights, and both are recorded", async (context) => {
  const [ana, mia, fay] = await Promise.all(['slack:U-ANA', 'slack:u-mia', 'slack:Fäy'].map((alias) => viaBot(alias)));
  expect(await fay.me()).toEqual({
    tenant: 'default',
    subject: 'fay',
    name: 'Fay Example',
    roles: ['member', 'finance'],
    via: 'chat-bot',
  });

  const { url } = await worldFor(context);
  const mission = await company.stack.settled(
    await ana.missions.submit({ agent: 'clerk-stepwise', input: { url, calls: [['leave', 1]] } }),
  );
  expect(await company.ana.missions.get(mission.id)).toMatchObject({ requester: 'ana' });
  expect(
    await Promise.all(
      [mia.missions.get(mission.id), approve(fay, mission.waits[0]), approve(ana, mission.waits[0])].map(statusOf),
    ),
  ).toEqual([404, 404, 403]);
  expect((await approve(mia, mission.waits[0])).decisions).toMatchObject([{ by: 'mia', via: 'chat-bot' }]);
  expect((await company.stack.ledger(mission))[0].requester).toMatchObject({ subject: 'ana', via: 'chat-bot' });
});

test('only a channel may act for someone, and only for someone in the directory', async () => {
  await expect((await viaBot('fay', ['member', 'operator'])).me()).rejects.toMatchObject({
    status: 403,
    message: expect.stringMatching(/role channel/),
  });
  await expect((await viaBot('slack:U-NOBODY')).me()).rejects.toMatchObject({
    status: 403,
    message: expect.stringMatching(/slack:U-NOBODY/),
  });
});

test('a role that the directory takes away during a wait is gone when the tool would run', async (context) => {
  const setRoles = (roles) => company.stack.client.directory.import(`id,name,roles\nbob,Bob Example,${roles}\n`);
  await setRoles('buyer');
  const bob = await company.stack.as('bob');
  const { url, calls } = await worldFor(context);
  const mission = await company.stack.settled(
    await bob.missions.submit({ agent: 'clerk-blackbox', input: { url, calls: [['retryable', 1]] } }),
  );
  await setRoles('');
  await approve(company.fay, mission.waits[0]);
  expect([(await company.stack.settled(mission)).result[0][0], calls]).toEqual(['forbidden', []]);
});
