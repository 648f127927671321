import { PDFDocument } from 'pdf-lib';
import { expect, test } from 'vitest';
import { linesOf, pdf, read } from './files.js';

const parse = async (...pages) => read('a.pdf', await pdf(...pages));
const column = (x, top, ...texts) => texts.map((text, index) => [text, x, top - 12 * index]);

test('page numbers and watermarks are dropped, and a running header is read once', async () => {
  const page = (number, text) => [
    ['Kestrel Freight', 72, 800],
    ['DRAFT', 200, 300, 60, 45],
    [text, 72, 700],
    [`Page ${number} of 3`, 280, 40],
  ];
  const parsed = await parse(page(1, 'Alpha.'), page(2, 'Beta.'), page(3, 'Gamma.'));
  expect(linesOf(parsed)).toEqual(['Kestrel Freight', 'Alpha.', 'Beta.', 'Gamma.']);
  expect(parsed.passages.map(({ page }) => page)).toEqual([1, 2, 3]);
});

test('a figure at the foot of a page is not taken for its number', async () => {
  expect(
    linesOf(
      await parse([
        ['Total due', 72, 700],
        ['450', 72, 100],
      ]),
    ),
  ).toEqual(['Total due', '450']);
});

test("a typesetter's hyphen is removed, also across pages, and a word's own is kept", async () => {
  const first = column(72, 700, 'Staff who are on-call are reim-', 'bursed for the hours spent on-', 'call and trav-');
  expect(linesOf(await parse(first, column(72, 700, 'elling to a site.')))).toEqual([
    'Staff who are on-call are reimbursed for the hours spent on-call and travelling',
    'to a site.',
  ]);
});

test('cells that wrap or are empty stay in their row and column', async () => {
  const table = [
    ...[
      ['Site', 72, 700],
      ['Rule', 200, 700],
      ['Limit', 350, 700],
    ],
    ...[
      ...column(72, 680, 'New', 'York'),
      ...column(200, 680, 'Book a week', 'ahead'),
      ...column(350, 680, '300 a', 'night'),
    ],
    ...[
      ['Oslo', 72, 648],
      ['180', 350, 648],
    ],
  ];
  expect(linesOf(await parse(table))).toEqual([
    '| Site | Rule | Limit |',
    '|---|---|---|',
    '| New York | Book a week ahead | 300 a night |',
    '| Oslo |  | 180 |',
  ]);
});

test('the values of a filled form are read', async () => {
  const form = await PDFDocument.load(await pdf([['Request', 72, 700]]));
  const field = form.getForm().createTextField('Amount');
  field.setText('450');
  field.addToPage(form.getPage(0));
  expect(linesOf(await read('a.pdf', await form.save()))).toEqual(['Request', 'Amount: 450']);
});

test('a page without text is named, and a file that is mostly such pages is refused as a scan', async () => {
  const cover = [['Contract', 72, 700]];
  expect((await parse(cover, [])).warnings).toEqual(['These pages have no text, and may be scans: 2.']);
  await expect(parse(cover, [], [])).rejects.toThrow('no text on 2 of its 3 pages. If it is a scan');
});

test('a broken file is refused with its cause', async () => {
  const whole = await pdf([['Text', 72, 700]]);
  await expect(read('a.pdf', whole.subarray(0, -40))).rejects.toThrow('cut short');
  await expect(read('a.pdf', '%PDF-1.7\nnothing\n%%EOF')).rejects.toThrow('damaged');
  await expect(read('a.pdf', '<html>Sign in</html>')).rejects.toThrow('not a PDF');
});
