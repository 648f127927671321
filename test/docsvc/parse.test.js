import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseUpload } from '../../services/docsvc/parse.ts';

const parse = (text, id = 'notes/page.md', contentType) => parseUpload({ id, bytes: Buffer.from(text), contentType });
const outline = ({ passages }) =>
  passages.map(({ headings, text }) => [headings.join(' > '), text.replace(/\r\n?/g, '\n')]);

const PAGE = `---
title: "Café: rules"
---
Rules
=====

Opening words.

<!-- a note to editors -->

Pay \\& *perks*
---

\`\`\`sh
# not a heading
\`\`\`

### Limits ###

| Kind | Limit |
|---|---|
| Hotel | \\$180 |

## Nothing below
`;

test.each([
  ['LF', Buffer.from(PAGE)],
  ['CRLF and a byte order mark', Buffer.from(`\uFEFF${PAGE.replaceAll('\n', '\r\n')}`)],
  ['CR', Buffer.from(PAGE.replaceAll('\n', '\r'))],
  ['UTF-16', Buffer.from(`\uFEFF${PAGE}`, 'utf16le')],
  ['Windows-1252', Buffer.from(PAGE, 'latin1')],
])('Markdown saved with %s has the same title, headings and passages', (_saved, bytes) => {
  const parsed = parse(bytes);
  expect(parsed.title).toBe('Café: rules');
  expect(outline(parsed)).toEqual([
    ['Rules', 'Opening words.'],
    ['Rules > Pay & perks', '```sh\n# not a heading\n```'],
    ['Rules > Pay & perks > Limits', '| Kind | Limit |\n|---|---|\n| Hotel | \\$180 |'],
    ['Rules > Nothing below', '## Nothing below'],
  ]);
  for (const { start, text } of parsed.passages) expect(parsed.text.startsWith(text, start)).toBe(true);
});

test.each([
  ['# Leave *policy*\n\nText.', 'Leave policy'],
  ['---\ntitle: Leave: the rules\n---\nText.', 'Leave: the rules'],
  ['---\ntitle: 2024\n---\nText.', '2024'],
  ['---\ntitle: "a\\0b"\n---\nText.', 'a b'],
  ['Text alone.', 'page'],
])('the title of %j is %j', (text, title) => {
  expect(parse(text).title).toBe(title);
});

test('prose between two rules is not taken for front matter', () => {
  expect(parse('---\nRead this first.\n\n---\nThen this.').passages[0].text).toContain('Read this first.');
});

test('plain text has no markup', () => {
  const text = '# of seats: 4\n<!-- kept -->';
  expect(outline(parse(text, 'page.txt'))).toEqual([['', text]]);
});

test('a passage that begins inside a long table knows its columns', () => {
  const rows = Array.from({ length: 200 }, (_, index) => `| Site ${index} | ${index * 3} |`);
  const { passages } = parse(['# Sites', '| Name | Desks |', '|---|---|', ...rows].join('\n'));
  expect(passages.at(-1).headings).toEqual(['Sites', 'Name | Desks']);
  expect(passages.at(-1).text).toMatch(/^\| Site \d+/);
});

test('passages are bounded, whole characters, at their offsets, and lose no word', () => {
  const piece = fc.constantFrom(
    'word ',
    'word. Then ',
    '\n',
    '\r\n',
    '\n\n',
    '- ',
    '> ',
    '```\n',
    '😀'.repeat(700),
    ' | ',
  );
  const property = fc.property(fc.array(piece, { maxLength: 300, size: 'max' }), fc.boolean(), (pieces, markdown) => {
    const { text, passages } = parse(`word ${pieces.join('')}`, markdown ? 'a.md' : 'a.txt');
    for (const passage of passages) {
      expect(passage.text.length).toBeLessThanOrEqual(2000);
      expect(passage.text.isWellFormed() && text.startsWith(passage.text, passage.start)).toBe(true);
    }
    const kept = passages.flatMap(({ headings, text }) => [...headings, text]).join(' ');
    expect(kept.split('word').length).toBeGreaterThanOrEqual(text.split('word').length);
  });
  fc.assert(property, { seed: 7, numRuns: 60 });
});

test.each([
  ['empty', ' \n', 'a.md', undefined, 'unreadable_file'],
  ['binary', 'a\0\0\0b', 'a.md', undefined, 'unreadable_file'],
  ['HTML by type', '<p>Hi</p>', 'a.md', 'text/html', 'unsupported_media_type'],
  ['HTML by name', '<p>Hi</p>', 'a.html', 'application/octet-stream', 'unsupported_media_type'],
  ['too large', 'a '.repeat(3_000_000), 'a.md', undefined, 'too_large'],
])('a file that is %s is refused', (_what, text, id, contentType, code) => {
  expect(() => parse(text, id, contentType)).toThrow(expect.objectContaining({ code }));
});
