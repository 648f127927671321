import { randomUUID } from 'node:crypto';
import { file } from 'godwit';
import { expect, test } from 'vitest';
import { safeName } from '../../cli/transfer.ts';
import { toJsonSchema, violations } from '../../domain/base/schema.ts';
import { filesIn, showFiles } from '../../domain/files/references.ts';
import { composeEmail } from '../../domain/notifications/email.ts';
import { parseConfig } from '../../runtime/config/load.ts';

const invoice = { $file: randomUUID(), name: 'invoice.pdf', type: 'application/pdf', size: 1_300_000 };

test('`type: file` in the configuration is the schema of file(), at any depth', () => {
  const inputOf = (scan) => {
    const input = { type: 'object', properties: { scans: { type: 'array', items: scan } } };
    return parseConfig({ tools: { send: { description: 'Send.', input, http: { url: 'http://127.0.0.1' } } } }, {})
      .tools.send.input;
  };
  const options = { accept: ['application/pdf', 'image/*'], maxBytes: 2_000_000 };
  const input = inputOf({ type: 'file', description: 'A scan.', ...options });
  expect(input.properties.scans.items).toEqual({ description: 'A scan.', ...toJsonSchema(file(options)) });
  const scans = [{}, { type: 'image/png' }, { type: 'application/pdfx' }, { size: 2_000_001 }].map((change) => ({
    ...invoice,
    ...change,
  }));
  expect(violations(input, { scans }, '').map(({ field }) => field)).toEqual(['scans.2.type', 'scans.3.size']);
  expect(() => inputOf({ type: 'file', accept: ['pdf'] })).toThrow(
    /tools\.send\.input.*must read like application\/pdf/,
  );
});

test("references are found at any depth, and another system's `$file` is left alone", () => {
  const deep = Array.from({ length: 50_000 }).reduce((inner) => [inner], invoice);
  const value = { notes: { $file: 'attachment.nsf' }, bare: { $file: invoice.$file }, deep };
  expect(filesIn(value, 'input').map(({ file: found }) => found)).toEqual([value.bare, invoice]);
  expect(filesIn({ a: [{ b: invoice }] }, 'input')).toMatchObject([{ field: 'input.a.0.b' }]);
});

test('people are shown a name and a size, and any other field beside them', () => {
  expect(showFiles({ invoice })).toBe('{"invoice":"invoice.pdf (1.2 MB)"}');
  expect(showFiles({ ...invoice, iban: 'NL00' })).toContain('NL00');
  const wait = {
    id: 'w',
    kind: 'approval',
    label: 'pay',
    reason: 'Due.',
    owners: ['user:fay'],
    deadline: null,
    call: { tool: 'pay', input: { invoice } },
  };
  const { text } = composeEmail({ agent: 'payer', missionId: 'm', threadId: 't', wait }, 'Ann');
  expect(text).toContain(`> invoice.pdf (1.2 MB)\n  godwit files get ${invoice.$file}`);
});

test.each([
  ['Rechnung März.pdf', 'Rechnung März.pdf'],
  ['../../.ssh/config', '__.._.ssh_config'],
  ['..', '_'],
  ['.npmrc', '_npmrc'],
  ['-rf', '_rf'],
  ['C:\\boot.ini', 'C__boot.ini'],
  ['nul.txt', '_nul.txt'],
  [`${'é'.repeat(250)}.pdf`, `${'é'.repeat(100)}.pdf`],
])('a file named %s is saved as %s', (name, saved) => expect(safeName(name)).toBe(saved));
