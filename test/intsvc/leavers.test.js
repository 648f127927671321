import { expect, test, vi } from 'vitest';
import { readLeaving } from '../../services/intsvc/leaving.ts';
import { useTenants } from './support.js';

const newTenant = useTenants();

const BEFORE = 'id,name,email,roles,manager_id\n1,Ada,ada@example.com,,2\n2,Bo,bo@example.com,finance,';
const AFTER = 'id,name\n1,Ada';
const BO = { kind: 'person', id: '2', name: 'Bo' };

async function afterBoLeft() {
  const company = newTenant();
  await company.load(BEFORE);
  await company.load('name,owner\nQuotes,2', 'service');
  return { ...company, result: await company.load(AFTER, 'person', { replace: true }) };
}

test('a leaver has no roles, manages and owns nothing, and is found only by asking for the id', async () => {
  const { result, directory, tenant, find, names, links } = await afterBoLeft();
  expect(result.deactivated).toEqual([BO]);
  expect(result.warnings.join()).toMatch(/the person is inactive: "2" \(row 2\).*is inactive: "2" \(service:Quotes\)/);
  expect(await directory.get(tenant, '2')).toMatchObject({ ...BO, active: false, roles: [] });
  expect(await directory.peopleWithRole(tenant, 'finance')).toEqual([]);
  expect([await find('2'), await find('bo@example.com'), (await find('1')).managerId]).toEqual(
    Array(3).fill(undefined),
  );
  expect([await names(''), await names('Bo')]).toEqual([['Ada', 'Quotes'], []]);
  expect([await links('1'), await links('Quotes')]).toEqual([[], []]);
});

test('a dry run names the leavers, and neither it nor a refused file deactivates them', async () => {
  const { load, find } = newTenant();
  await load(BEFORE);
  expect((await load(AFTER, 'person', { replace: true, dryRun: true })).deactivated).toEqual([BO]);
  for (const csv of [`${AFTER}\n3,`, 'id,name', '[]']) {
    await expect(load(csv, 'person', { replace: true })).rejects.toMatchObject({ name: 'Problem' });
  }
  expect((await find('2')).roles).toEqual(['finance']);
});

test('an old file does not bring a leaver back, and a whole list does, without their roles', async () => {
  const { load, find } = await afterBoLeft();
  expect((await load(BEFORE)).warnings).toContainEqual(expect.stringMatching(/Still inactive.*Bo \(row 3\)/));
  expect(await find('2')).toBeUndefined();
  await load(`${AFTER}\n2,Bo`, 'person', { replace: true });
  expect([(await find('bo@example.com')).roles, (await find('1')).managerId]).toEqual([[], '2']);
});

test("a newcomer may take a leaver's address, but not their reports", async () => {
  const { load, find } = await afterBoLeft();
  await load('id,name,email\n002,Bo,bo@example.com');
  expect([(await find('bo@example.com')).id, (await find('1')).managerId]).toEqual(['002', undefined]);
});

test('an export that lists its leavers does not make them active, and its statuses are not stored', async () => {
  const { load, names, all } = newTenant();
  const { warnings } = await load('id,name,Status\n1,Ada,On leave\n2,Bo,TERMINATED\n3,Cy,Term-time');
  expect(await names('')).toEqual(['Ada', 'Cy']);
  expect(warnings).toEqual([expect.stringMatching(/^Row 3: marked as having left/), expect.stringMatching(/^Row 4: /)]);
  expect(JSON.stringify(await all())).not.toMatch(/leave/);
});

test('a leaving date counts once it has passed, and is refused where that depends on the order of day and month', () => {
  vi.useFakeTimers({ now: new Date('2030-06-15T12:00Z'), toFake: ['Date'] });
  try {
    const active = (date, status = '') => readLeaving(status, date).active;
    for (const date of ['2030-06-14', '14.06.2030', '6/14/30 0:00', '01/02/2030', '3-Jan-29', '44946', 'May 3, 2030']) {
      expect(active(date), date).toBe(false);
    }
    for (const date of ['', '2030-06-15', '9999-12-31', '08/09/2030']) expect(active(date), date).toBe(true);
    expect(active('2020-01-01', 'Active')).toBe(true);
    expect(readLeaving('', '01/12/2030').fault).toMatch(/YYYY-MM-DD/);
  } finally {
    vi.useRealTimers();
  }
});
