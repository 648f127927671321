import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readFile } from '../../services/intsvc/file.ts';
import { readTables } from '../../services/intsvc/formats/index.ts';
import { directoryTools } from '../../services/intsvc/tools.ts';
import { sharedData } from '../support/shared-data.js';
import { useTenants } from './support.js';

const newTenant = useTenants();

const exported = sharedData('directory');
const table = (name) => readFileSync(`${exported}/${name}.csv`);
const KINDS = { employees: 'person', departments: 'team', locations: 'site' };

test.skipIf(!exported).each([
  ['employees', 'departments', 'locations'],
  ['locations', 'departments', 'employees'],
  ['departments', 'employees', 'locations'],
])("an HR database's %s, %s and %s import as they are (needs ../shared/data/directory)", async (...order) => {
  const { load, links, directory, tenant, all } = newTenant();
  for (const name of order) await load(table(name), KINDS[name]);
  expect(await all()).toHaveLength(107 + 27 + 23);

  const search = (query) => directoryTools(directory).directory_search({ query }, { requester: { tenant } });
  const [neena] = (await search('Who manages Neena Yang?')).items;
  expect(await links(neena.id, { direction: 'out', depth: 2 })).toEqual([
    'Executive located_at Seattle',
    'Executive reports_to Steven King',
    'Neena Yang member_of Executive',
    'Neena Yang reports_to Steven King',
    'Steven King member_of Executive',
  ]);
  expect(await links(neena.id, { type: 'reports_to', direction: 'in' })).toContain(
    'Nancy Gruenberg reports_to Neena Yang',
  );
  expect((await search('King')).candidates.map(({ name }) => name)).toEqual(['Janette King', 'Steven King']);
  expect(JSON.stringify(await all())).not.toContain('24000');
});

test.skipIf(!exported).each(['countries', 'job_history', 'jobs', 'regions'])(
  'its table %s is refused as any kind (needs ../shared/data/directory)',
  async (name) => {
    for (const kind of ['person', 'team', 'site', 'service', 'runbook']) {
      await expect(readFile({ bytes: table(name), kind })).rejects.toThrow(/needs the column "name".*row 1 has: /);
    }
  },
);

const spectrum = sharedData('formats/csv');
test.skipIf(!spectrum)(
  'csv-spectrum is parsed as it expects, and refused as people (needs ../shared/data/formats)',
  async () => {
    const files = readdirSync(`${spectrum}/csvs`);
    expect(files.length).toBeGreaterThan(0);
    for (const file of files) {
      const bytes = readFileSync(`${spectrum}/csvs/${file}`);
      // Line ends within a cell are made alike on purpose.
      const json = readFileSync(`${spectrum}/json/${file.replace(/csv$/, 'json')}`, 'utf8').replaceAll('\\r\\n', '\\n');
      const [{ header, rows }] = await readTables({ bytes }, () => 0);
      const objects = rows.map(({ cells }) => Object.fromEntries(header.cells.map((key, at) => [key, cells[at]])));
      expect(objects, file).toEqual(JSON.parse(json));
      await expect(readFile({ bytes }), file).rejects.toThrow(/A person needs the column .*row 1 has: /);
    }
  },
);
