import { afterAll } from 'vitest';
import { startSharedModel } from '../support/model.js';
import { sharedCompany } from '../waits/support.js';

/** A company with a shared model, for a whole file. `children(mission)` lists them oldest first. */
export function kitCompany(agents, config = {}) {
  const company = sharedCompany(async () => {
    company.model = await startSharedModel();
    const more = typeof config === 'function' ? await config() : config;
    return { agents, config: { models: { default: company.model.settings() }, ...more } };
  });
  afterAll(() => company.model.close());
  company.children = async ({ id }) => (await company.ana.missions.list({ parentId: id })).items.reverse();
  return company;
}

export const callsOf = (world) => world.calls.map(({ name, body }) => `${name} ${JSON.stringify(body)}`);
