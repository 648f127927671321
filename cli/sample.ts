import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiError, type Client } from '../client/index.ts';
import { inPackage } from '../runtime/package.ts';

export const SAMPLE_QUESTION = 'How many days of annual leave do employees get?';

const FOLDER = inPackage('examples/sample-company');
const SHEETS = {
  site: 'sites.csv',
  team: 'teams.csv',
  person: 'people.csv',
  service: 'services.csv',
  runbook: 'runbooks.csv',
} as const;

function documents() {
  return readdirSync(join(FOLDER, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.md'))
    .map((path) => ({ id: `sample/${path}`, bytes: readFileSync(join(FOLDER, 'docs', path)) }));
}

function sheets() {
  return Object.entries(SHEETS).map(([kind, file]) => ({
    kind: kind as keyof typeof SHEETS,
    csv: readFileSync(join(FOLDER, 'directory', file), 'utf8'),
  }));
}

export async function addSample(client: Client): Promise<{ documents: number; entities: number }> {
  let entities = 0;
  for (const { kind, csv } of sheets()) entities += (await client.directory.import(csv, { kind })).imported;
  const added = await Promise.all(documents().map((document) => client.documents.put(document)));
  return { documents: added.length, entities };
}

export async function removeSample(client: Client): Promise<{ documents: number; entities: number }> {
  const entities = sheets().flatMap(({ kind, csv }) =>
    (csv.match(/^kestrel-[\w-]+/gm) ?? []).map((id) => ({ kind, id })),
  );
  return {
    documents: await countRemoved(documents(), ({ id }) => client.documents.remove(id)),
    entities: await countRemoved(entities, ({ kind, id }) => client.directory.remove(id, { kind })),
  };
}

async function countRemoved<Item>(items: Item[], remove: (item: Item) => Promise<void>): Promise<number> {
  let removed = 0;
  for (const item of items) {
    try {
      await remove(item);
      removed++;
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    }
  }
  return removed;
}
