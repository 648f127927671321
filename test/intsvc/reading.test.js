import { beforeAll, describe, expect, test } from 'vitest';
import { directoryGraph, directorySearch } from '../../agents/directory-tools.ts';
import { directoryTools } from '../../services/intsvc/tools.ts';
import { SAMPLE, useTenants } from './support.js';

const newTenant = useTenants();

describe('in the sample company', () => {
  let sample;
  beforeAll(async () => {
    sample = newTenant();
    for (const { bytes, kind } of SAMPLE) await sample.load(bytes, kind);
  });

  test.each([
    ['LUKASZ wrona', ['Łukasz Wrona']],
    ['Quiroga, Toma\u0301s', ['Tomás Quiroga']],
    ['zoe lind', ['Zoë Lindqvist']],
    ['O’Rourke', ["Callum O'Rourke"]],
    ['rourke', ["Callum O'Rourke"]],
    ['Mei.Tanabe@example.com', ['Mei Tanabe']],
    ['kestrel-joost', ['Joost Verbeek']],
    ['dispatch', ['Dispatch', "Callum O'Rourke"]],
    ['operations', ['Operations', 'People Operations', 'Farah Mansour']],
    ["Who is Mei Tanabe's manager?", ['Mei Tanabe']],
    ['Who leads People Operations?', ['People Operations', 'Operations']],
    ['Mei Verbeek', []],
    ["%_ ' & | ! :* \\ \0", []],
  ])('searching for %j finds %j', async (query, expected) => {
    expect(await sample.names(query)).toEqual(expected);
  });

  test('pages hold every entity once', async () => {
    const { directory, tenant, all } = sample;
    const first = await directory.search(tenant, { limit: 12 });
    const second = await directory.search(tenant, { limit: 12, cursor: first.nextCursor });
    expect([...first.items, ...second.items]).toEqual(await all());
    expect(second.nextCursor).toBeNull();
    await expect(directory.search(tenant, { cursor: 'x' })).rejects.toThrow(/cursor/);
  });

  test('a graph follows one type of link in one direction', async () => {
    expect(await sample.links('kestrel-lukasz', { type: 'reports_to', direction: 'out', depth: 10 })).toEqual([
      'Anika Deshmukh reports_to Tunde Akinyemi',
      'Tunde Akinyemi reports_to Ingrid Halvorsen',
      'Łukasz Wrona reports_to Anika Deshmukh',
    ]);
    expect(await sample.links('kestrel-mei', { type: 'owns', direction: 'out' })).toEqual(['Mei Tanabe owns Dispatch']);
    expect(await sample.links('kestrel-mei', { type: 'owns', direction: 'in' })).toEqual([]);
  });

  test("the tools read the requester's tenant", async () => {
    const tools = directoryTools(sample.directory);
    const call = (tool, input, tenant) => tools[tool.name](input, { requester: { tenant } });
    const { items } = await call(directorySearch, { query: 'tracking', kind: 'service' }, sample.tenant);
    const graph = await call(directoryGraph, { id: items[0].id, type: 'owns' }, sample.tenant);
    expect(graph.entities.map(({ name }) => name)).toEqual(['Tracking', 'Platform', 'Tomás Quiroga']);
    await expect(call(directoryGraph, { id: items[0].id }, 'other')).rejects.toMatchObject({ code: 'not_found' });
  });
});

test('a graph survives a cycle', async () => {
  const { load, links } = newTenant();
  await load('name,depends on\nA,B\nB,C\nC,"A, C"', 'service');
  expect(await links('A', { depth: 10 })).toEqual(['A depends_on B', 'B depends_on C', 'C depends_on A']);
});

test("a graph stops at its limit, says so, and keeps the root's own manager", async () => {
  const { load, directory, tenant } = newTenant();
  const reports = Array.from({ length: 150 }, (_, index) => `r${index},Ada ${index},lead`);
  await load(['id,name,manager_id', 'chief,Zed,', 'lead,Bo,chief', ...reports].join('\n'));
  const graph = await directory.graph(tenant, 'lead');
  expect([graph.truncated, graph.entities.length, graph.links.length]).toEqual([true, 100, 99]);
  expect(graph.entities.slice(0, 2).map(({ id }) => id)).toEqual(['lead', 'chief']);
  expect((await directory.graph(tenant, 'lead', { limit: 152 })).truncated).toBe(false);
});
