import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firstRecords } from '../../examples/processes/office/records.ts';
import { SAMPLE } from '../intsvc/support.js';
import { officeFor } from './support.js';

test('a repeated key gets the first reply and has one effect, even after a restart', async (context) => {
  const folder = mkdtempSync(join(tmpdir(), 'godwit-office-'));
  context.onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'office.json');
  const desks = { item: 'desks', amount: 400 };
  const before = await officeFor(context, { file });
  const first = await before.call('/reservations', desks, '__proto__');
  await before.stop();

  const office = await officeFor(context, { file });
  expect(await office.call('/reservations', desks, '__proto__')).toEqual(first);
  expect((await office.call('/reservations', { ...desks, amount: 1 }, '__proto__')).status).toBe(422);
  expect((await office.call('/reservations', { item: 'desks' })).body.message).toContain('amount');
  expect(await office.get('/budget')).toEqual({ available: 9600, reservations: [first.body] });
});

test('payroll takes a transfer until the 20th begins, and one a case', async (context) => {
  let now = '2030-01-20T00:00:00Z';
  const office = await officeFor(context, { now: () => new Date(now) });
  await office.call('/cases', { kind: 'transfer', employee: 'kestrel-mei' });
  const transfer = () => office.call('/transfers', { caseId: 'C-1', to: 'kestrel-gdansk', effective: '2030-02-01' });
  expect((await transfer()).body.message).toBe('The payroll cut-off for 2030-02-01 has passed.');
  now = '2030-01-19T23:59:59Z';
  expect([(await transfer()).status, (await transfer()).status]).toEqual([200, 409]);
  expect(await office.get('/transfers')).toHaveLength(1);
});

test("its people are the sample directory's, and each site has an HR officer who works there", () => {
  const rows = String(SAMPLE.find(({ kind }) => kind === 'person').bytes).match(/^kestrel-.*/gm);
  const people = rows.map((row) => row.split(','));
  const { employees, sites } = firstRecords();
  expect(employees.map(({ id, name, manager = '', site }) => [id, name, manager, site])).toEqual(
    people.map(([id, name, , , manager, , site]) => [id, name, manager, site]),
  );
  for (const { id, hrOfficer } of sites) expect(people.find(([who]) => who === hrOfficer).slice(6)).toEqual([id, 'hr']);
});
