import { afterAll, beforeAll } from 'vitest';
import { startStack } from '../support/stack.js';

/** Fictional people. Ana reports to Mia, who reports to Ceo. */
export const PEOPLE = `id,name,email,aliases,manager id,roles
ceo,Cleo Example,ceo@example.com,,,
mia,Mia Example,mia@example.com,slack:U-MIA,ceo,
ana,Ana Example,ana@example.com,slack:U-ANA,mia,
fay,Fay Example,fay@example.com,slack:Fäy,ceo,finance
fin,Fin Example,fin@example.com,,ceo,finance
fox,Fox Example,fox@example.com,,ceo,finance
`;

/** Imports the people, and gives each a member's key. Their other roles come from the directory. */
export async function hire(stack) {
  await stack.client.directory.import(PEOPLE);
  const ids = PEOPLE.match(/^\w{3}(?=,)/gm);
  return Object.fromEntries(await Promise.all(ids.map(async (id) => [id, await stack.as(id)])));
}

/** One stack with those people for a whole file. The object is filled in before the first test. */
export function sharedCompany(options) {
  const company = {
    /** Submits as Ana, and returns the mission when it first stops. */
    ask: async (agent, input = {}, more = {}) =>
      company.stack.settled(await company.ana.missions.submit({ agent, input, ...more })),
  };
  beforeAll(async () => {
    company.stack = await startStack(await options());
    Object.assign(company, await hire(company.stack));
  });
  afterAll(() => company.stack.stop());
  return company;
}

export const approve = (client, wait, more) => client.waits.decide(wait.id, { decision: 'approve', ...more });
export const reject = (client, wait, more) => client.waits.decide(wait.id, { decision: 'reject', ...more });
