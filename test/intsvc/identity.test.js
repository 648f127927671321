import { expect, test } from 'vitest';
import { useTenants } from './support.js';

const newTenant = useTenants();

test('a person is found by exact id, or by address or alias in any case', async () => {
  const { load, find } = newTenant();
  await load('id,name,email,aliases,roles\nE1,Ada,Ada@Example.com,slack:U01; ÅDA,"finance, hr"\ne1,Bo,,,');
  await load('id,name,email\nT1,Sales,sales@example.com', 'team');
  const ada = { id: 'E1', email: 'Ada@Example.com', aliases: ['slack:U01', 'ÅDA'], roles: ['finance', 'hr'] };
  for (const key of ['E1', 'ada@example.COM', 'SLACK:u01', 'åda']) expect(await find(key)).toMatchObject(ada);
  expect((await find('e1')).name).toBe('Bo');
  for (const key of ['Ada', 'T1', 'sales@example.com', '%', '', 'a\0']) expect(await find(key)).toBeUndefined();
});

test('roles come from a "roles" column alone, and an emptied cell takes them away', async () => {
  const { load, directory, tenant } = newTenant();
  const admins = async () => (await directory.peopleWithRole(tenant, 'admin')).map(({ id }) => id);
  await load('id,name,role,job title,groups,department\n1,Ada,admin,admin,admin,admin');
  await load('id,name,roles\nt,Admins,admin', 'team');
  expect(await admins()).toEqual([]);
  await load('id,name,Roles\n2,Bo,hr;admin\n3,Cy,administrator');
  expect(await admins()).toEqual(['2']);
  await load('id,name,roles\n2,Bo,');
  expect(await admins()).toEqual([]);
});

test('two people can swap addresses in one file', async () => {
  const { load, find } = newTenant();
  await load('id,name,email\n1,Ada,a@example.com\n2,Bo,b@example.com');
  await load('id,name,email\n1,Ada,b@example.com\n2,Bo,a@example.com');
  expect([(await find('a@example.com')).id, (await find('b@example.com')).id]).toEqual(['2', '1']);
});

test('of imports that race for one address, one wins and the others are told why', async () => {
  const { load, all } = newTenant();
  const attempts = await Promise.allSettled([1, 2, 3, 4].map((id) => load(`id,name,email\n${id},Ada,a@example.com`)));
  expect(attempts.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['invalid', 'invalid', 'invalid']);
  expect(await all()).toHaveLength(1);
});

test("a tenant neither sees nor changes another's directory", async () => {
  const [ours, theirs] = [newTenant(), newTenant()];
  await ours.load('id,name,email,roles,manager_id\n1,Ada,a@example.com,hr,2\n2,Bo,,,');
  await theirs.load('id,name\n1,Cy\n2,Di');
  expect(await theirs.find('a@example.com')).toBeUndefined();
  expect(await theirs.names('Ada')).toEqual([]);
  expect(await theirs.links('1')).toEqual([]);
  expect(await theirs.directory.peopleWithRole(theirs.tenant, 'hr')).toEqual([]);
  await theirs.directory.remove(theirs.tenant, ['1', '2']);
  expect(await ours.links('1')).toEqual(['Ada reports_to Bo']);
  expect((await ours.find('a@example.com')).name).toBe('Ada');
});
