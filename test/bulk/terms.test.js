import fc from 'fast-check';
import { expect, test } from 'vitest';
import { INDEXED, termsOfInput, termsOfQuery } from '../../domain/mission/terms.ts';

function finds(query, input) {
  const [wanted, terms] = [termsOfQuery(query), termsOfInput(input)];
  return wanted.length > 0 && wanted.every((term) => terms.includes(term));
}

test.each([
  ['INV-2041', 'Pay inv-2041.'],
  ['INV-2041', 'INV2041'],
  ['inv2041', 'https://erp.example/INV_2041/pdf'],
  ['2041', 'INV-2041'],
  ['2041', { amount: 2041 }],
  ['ada@example.com', { to: ['Ada <ada@example.com>'] }],
  ['zurich muller', 'Frau Müller, ZÜRICH'],
  ['Łódź', 'lodz'],
  ['strasse', 'Straße'],
  ['ΟΔΟΣ', 'η οδός'],
  ['счёт', 'Оплатить СЧЕТ'],
  ['فاتورة', 'ادفع فاتورة اليوم'],
  ['चालान', 'यह चालान भेजें'],
  ['請求書', '来月の請求書を送ってください'],
  ['서울', '서울에서 만나요'],
  ['ใบแจ้งหนี้', 'ส่งใบแจ้งหนี้ให้ลูกค้า'],
  ['inv-2041', 'ＩＮＶ－２０４１を払う'],
])('%s finds %j', (query, input) => expect(finds(query, input)).toBe(true));

test.each([
  ['INV-204', 'INV-2041'],
  ['INV-2041', 'INV-7 of 2041'],
  ['refund late', 'refund'],
  ['amount', { amount: 5 }],
  ['東京', '京都の東'],
])('%s does not find %j', (query, input) => expect(finds(query, input)).toBe(false));

test('a short value is found beside a text that is too long to index whole', () => {
  const input = { text: `first ${'filler '.repeat(INDEXED.characters)} last`, invoice: 'INV-2041' };
  expect(['INV-2041', 'first', 'last'].map((query) => finds(query, input))).toEqual([true, true, false]);
  const many = { rows: Array.from({ length: 5000 }, () => 'a'), invoice: 'INV-2041' };
  expect(finds('INV-2041', many)).toBe(true);
});

test('any text gives terms that PostgreSQL can index, and finds itself', () => {
  const property = fc.property(fc.string({ unit: 'binary', maxLength: 150, size: 'max' }), (text) => {
    const terms = termsOfInput([text, '\u0000\ud800', '𐐀'.repeat(500)]);
    expect(terms.filter((term) => !term.isWellFormed() || term.includes('\0') || term.length > 200)).toEqual([]);
    expect(terms).toEqual(expect.arrayContaining(termsOfQuery(text)));
  });
  fc.assert(property, { seed: 20 });
});
