import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inquiry } from '../../agents/inquiry/index.ts';
import { Documents } from '../../services/docsvc/index.ts';
import { documentTools } from '../../services/docsvc/tools.ts';
import { factContext, runToEnd } from '../planner/context.js';
import { openTestDatabase } from '../support/database.js';

const SAMPLE = new URL('../../examples/sample-company/docs/', import.meta.url);
const MORE = {
  'faq.md': '# Office\r\n\r\n**Can I bring a bicycle?**\r\n\r\nYes, there is a rack in the basement.\r\n',
  'badges.md': '# Badges\n\nSee Dr. Okoro, e.g. on Mondays. A replacement **badge** costs \\$15 at\n[reception](a.md).',
  'printers.txt': 'PRINTERS\nThe printer code is *4711*.\n\nToner is in the cupboard.',
};
const requester = { tenant: 'default', subject: 'ada', roles: ['member'] };

let database;
let documents;

beforeAll(async () => {
  database = await openTestDatabase();
  documents = new Documents(database.db);
  for (const id of readdirSync(SAMPLE, { recursive: true }).filter((name) => name.endsWith('.md'))) {
    await documents.put('default', { id, bytes: readFileSync(new URL(id, SAMPLE)) });
  }
  for (const [id, text] of Object.entries(MORE)) await documents.put('default', { id, bytes: Buffer.from(text) });
});
afterAll(() => database.close());

function ask(question, search = (input) => documentTools(documents).docs_search(input, { requester })) {
  return runToEnd(inquiry.program, factContext({ invoke: (_tool, input) => search(input) }), { question });
}

test.each([
  ['How many days of annual leave do employees get?', 'policies/annual-leave.md', '26 days'],
  ['HOW OFTEN ARE SERVICE KEYS ROTATED', 'policies/security.md', 'every 90 days'],
  ['What is the hotel limit?', 'policies/expenses.md', 'Expense: Hotel; Limit: $180 a night'],
  ['What should I do if a key has leaked?', 'policies/security.md', 'Revoke it at once'],
  ['When do carried over days expire?', 'policies/annual-leave.md', 'next year.\nThey expire on 31 March.'],
  ['How do I roll back Dispatch?', 'runbooks/dispatch-latency.md', 'kestrel rollback dispatch'],
  ['Can I bring a bicycle?', 'faq.md', 'Yes, there is a rack'],
  ['How much does a replacement badge cost?', 'badges.md', 'A replacement badge costs $15 at reception.'],
  ['What is the printer code?', 'printers.txt', 'The printer code is *4711*.'],
])('"%s" is answered from %s, word for word', async (question, documentId, words) => {
  const result = await ask(question);
  expect(result).toMatchObject({ answered: true, mode: 'extractive', gaps: [] });
  expect(result.answer).toContain(words);
  expect(result.citations[0].documentId).toBe(documentId);
  expect(result.citations.length).toBeLessThanOrEqual(3);
  for (const { documentId, quote, start } of result.citations) {
    const { text } = await documents.get(requester, documentId);
    expect(text.slice(start, start + quote.length)).toBe(quote);
  }
});

test.each([
  ['Who won the World Cup?', 'Cup'],
  ['How many days of parental leave do employees get?', 'parental'],
  ['How many days of annual leave do employees get in Portugal?', 'Portugal'],
  ['How much is the toner?', 'No passage answers'],
  ['What is it?', 'no words to search for'],
  ['???', 'no words to search for'],
])('"%s" is declined, with the gap', async (question, gap) => {
  expect(await ask(question)).toMatchObject({ answered: false, citations: [], gaps: [expect.stringContaining(gap)] });
});

test('each part of a question is answered or named as a gap', async () => {
  const result = await ask('When does Billing send invoices, and who audits the warehouse?');
  expect(result.answer).toBe('Billing sends invoices every night at 02:00 UTC.');
  expect(result.gaps).toEqual([expect.stringContaining('who audits the warehouse')]);
});

test("a company's own search need give only id, title, text and score", async () => {
  const hit = { documentId: 'kb-7', title: 'Parking', text: 'Welcome. A permit costs 40 euros a month.', score: 0.8 };
  const { citations } = await ask('How much is a parking permit?', async () => ({ items: [hit] }));
  expect(citations).toEqual([{ documentId: 'kb-7', title: 'Parking', quote: 'A permit costs 40 euros a month.' }]);
});
