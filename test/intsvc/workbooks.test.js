import { randomBytes } from 'node:crypto';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { readFile } from '../../services/intsvc/file.ts';
import { useTenants } from './support.js';
import { claiming, workbook } from './workbook.js';

const newTenant = useTenants();

const people = (...rows) => [['id', 'name'], ...rows];
const read = (sheets, options) => readFile({ bytes: Buffer.isBuffer(sheets) ? sheets : workbook(sheets), ...options });
const keys = async (...file) => [...(await read(...file)).entries.keys()];

test('a workbook is imported sheet by sheet, with its numbers, dates and merged cells', async () => {
  const { load, links, names } = newTenant();
  const result = await load(
    workbook({
      Notes: [['Exported for the quarterly review']],
      Employees: {
        rows: [
          ['Staff list'],
          [],
          ['Employee No.', 'First Name', 'Last Name', 'Department', 'Manager ID', 'Termination Date', 'Salary'],
          [1001, 'Ada', 'Lund', 'Sales', { xml: '<f>A5</f><v>1.002E3</v>' }, null, 50_000.5],
          ['1002', 'Bo', 'Berg', null, null, new Date('2999-01-01')],
          [1003, 'Cy', 'Dahl', 'Legal', 1002, new Date('2020-03-01')],
        ],
        merged: ['A1:G1', 'D4:D5'],
      },
      Teams: [
        ['Name', 'Office'],
        ['Sales', 'Leeds'],
      ],
      Draft: { rows: people([9, 'Di']), state: 'hidden' },
    }),
  );
  expect(result.sheets).toMatchObject([
    { name: 'Employees', kind: 'person', imported: 3, ignoredColumns: ['Salary'] },
    { name: 'Teams', kind: 'team', imported: 1 },
  ]);
  expect(result.warnings).toEqual([
    'Sheets not read: "Notes".',
    expect.stringMatching(/^Row 6 of "Employees": marked/),
  ]);
  expect(await names('', 'person')).toEqual(['Ada Lund', 'Bo Berg']);
  expect(await links('1001', { depth: 2 })).toEqual([
    'Ada Lund member_of Sales',
    'Ada Lund reports_to Bo Berg',
    'Bo Berg member_of Sales',
    'Sales located_at Leeds',
  ]);
});

test('of two sheets that could hold people, only those that are named are read', async () => {
  const sheets = { Current: people([1, 'Ada']), Leavers: people([2, 'Bo']), Sites: people([3, 'Leeds']) };
  await expect(read(sheets)).rejects.toThrow(/More than one sheet .*"Current", "Leavers"/);
  expect(await keys(sheets, { sheets: ['current', 'Sites'] })).toEqual(['person:1', 'site:3']);
  await expect(read(sheets, { sheets: ['Old'] })).rejects.toThrow(/no sheet "Old". It has: "Current"/);
});

test('people are not taken for teams or services because of the name of their sheet', async () => {
  expect(await keys({ Team: people([1, 'Ada']) })).toEqual(['person:1']);
  expect(
    await keys({
      Services: [
        ['id', 'name', 'Job title'],
        [1, 'Ada', 'Clerk'],
      ],
    }),
  ).toEqual(['person:1']);
});

test('a kind picks its own sheet', async () => {
  const sheets = { People: people([1, 'Ada']), Teams: people([2, 'Sales']) };
  expect(await keys(sheets, { kind: 'team' })).toEqual(['team:2']);
  await expect(read(sheets, { kind: 'site' })).rejects.toThrow(/No sheet holds kind "site"/);
});

test('a sheet that may hold people is never skipped when the rest would replace them', async () => {
  const sheets = {
    Leeds: people([1, 'Ada']),
    Gdańsk: [
      ['id', 'Nazwisko'],
      [2, 'Bo'],
    ],
  };
  expect((await read(sheets)).warnings).toEqual(['Sheets not read: "Gdańsk".']);
  await expect(read(sheets, { replace: true })).rejects.toThrow(/More than one sheet/);
});

const ADA = workbook({ People: people([1, 'Ada']) });
test.each([
  [
    'a bad row',
    { People: people([1, 'Ada']), Teams: people([1, 'Sales'], [2]) },
    /row 3 of "Teams": the name is empty/,
  ],
  ['a rounded id', { People: people([2 ** 60, 'Ada']) }, /row 2: a spreadsheet has rounded the id/],
  [
    'a formula never computed',
    { People: people([1, { xml: '<f>C2</f><v></v>' }]) },
    /Cell B2 of "People" holds a formula/,
  ],
  ['its end missing', ADA.subarray(0, -40), /workbook is damaged/],
  [
    'a part that unpacks to 256 MiB',
    claiming(2 ** 28, zipSync({ 'xl/workbook.xml': randomBytes(300_000) })),
    /unpacks to more than 200 MiB/,
  ],
  ['parts larger than they claim', claiming(150, ADA), /workbook is damaged/],
  ['other contents', Buffer.from(zipSync({ 'word/document.xml': new Uint8Array(9) })), /not an XLSX workbook/],
])('a workbook with %s is refused with its cause', async (_name, sheets, cause) => {
  await expect(read(sheets)).rejects.toMatchObject({ name: 'Problem', message: expect.stringMatching(cause) });
});
