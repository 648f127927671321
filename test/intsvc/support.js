import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll } from 'vitest';
import { Directory } from '../../services/intsvc/index.ts';
import { openTestDatabase } from '../support/database.js';

export const SAMPLE = Object.entries({
  person: 'people',
  team: 'teams',
  site: 'sites',
  service: 'services',
  runbook: 'runbooks',
}).map(([kind, name]) => {
  const file = fileURLToPath(new URL(`../../examples/sample-company/directory/${name}.csv`, import.meta.url));
  return { kind, file, bytes: readFileSync(file) };
});

/** Opens a database for the test file, and returns a function that makes an empty tenant in it. */
export function useTenants() {
  let database;
  beforeAll(async () => {
    database = await openTestDatabase();
  });
  afterAll(() => database?.close());

  return () => {
    const tenant = randomUUID();
    const directory = new Directory(database.db);
    return {
      tenant,
      directory,
      db: database.db,
      load: (csv, kind, options) => directory.import(tenant, { kind, bytes: Buffer.from(csv), ...options }),
      all: async () => (await directory.search(tenant, { limit: 1000 })).items,
      find: (key) => directory.findPerson(tenant, key),
      names: async (query, kind) => (await directory.search(tenant, { query, kind })).items.map(({ name }) => name),
      /** The links around an entity, as sorted sentences. */
      async links(id, options) {
        const { entities, links } = await directory.graph(tenant, id, options);
        const nameOf = (ref) => entities.find((entity) => entity.kind === ref.kind && entity.id === ref.id).name;
        return links.map(({ from, type, to }) => `${nameOf(from)} ${type} ${nameOf(to)}`).sort();
      },
    };
  };
}
