import fc from 'fast-check';
import { sql } from 'kysely';
import { describe, expect, test } from 'vitest';
import { SAMPLE, useTenants } from './support.js';

const newTenant = useTenants();

const PLAIN = 'id,name,email,manager_id\n007,Zoë Null,zoe@example.com,\n8,José O’Neil,jose@example.com,007\n';
const PEOPLE = [
  { kind: 'person', id: '8', name: 'José O’Neil', email: 'jose@example.com', managerId: '007', aliases: [], roles: [] },
  { kind: 'person', id: '007', name: 'Zoë Null', email: 'zoe@example.com', aliases: [], roles: [] },
];
const ITEMS = [
  { id: '007', name: 'Zoë Null', email: 'zoe@example.com', managerId: null },
  { id: 8, name: 'José O’Neil', email: 'jose@example.com', managerId: '007' },
];
const YAML = `- id: 007
  name: Zoë Null
  email: zoe@example.com
  manager: ~
- id: 8
  name: José O’Neil
  email: jose@example.com
  manager: 007
`;

describe('the same people are read from a file', () => {
  test.each(
    Object.entries({
      'in plain CSV': PLAIN,
      'with semicolons, a hint and CRLF': `sep=;\n${PLAIN.replaceAll(',', ';')}`.replaceAll('\n', '\r\n'),
      'with tabs in UTF-16': Buffer.from(`\uFEFF${PLAIN.replaceAll(',', '\t')}`, 'utf16le'),
      'with bars and CR': PLAIN.replaceAll(',', '|').replaceAll('\n', '\r'),
      'in Windows-1252': Buffer.from(PLAIN.replace('’', '\x92'), 'latin1'),
      'under a title': `"Staff" list; by name,,,\nName,All staff\n\n${PLAIN}`,
      'with blank rows and a repeated header': PLAIN.replace('\n8', '\n,,,\n\nid,name,email,manager_id\n8'),
      'with a total and a note at the end': `${PLAIN}Total,2,,\nExported on 3 May,,,\n`,
      'copied from a terminal into a code fence': `~~~\n${PLAIN.replace('Zoë', '\x1b[32mZoë\x1b[0m')}~~~\n`,
      'with padded and quoted cells': PLAIN.replace(/[^,\n]+/g, ' "$&" '),
      'with a separator ending each row': PLAIN.replace(/(com,.*)\n/g, '$1,\n'),
      'with a row twice': `${PLAIN}8,José O’Neil,jose@example.com,007\n`,
      'with other headings': PLAIN.replace(/.*/, 'EMPLOYEE #,Full Name,Work E-Mail,Reports To'),
      'with split names': PLAIN.replace('name', 'First Name,Surname').replace(/([ëé]) /g, '$1,'),
      'where "Name" is the surname': PLAIN.replace('name', 'Vorname,Name').replace(/([ëé]) /g, '$1,'),
      'with guarded zeros, NULL and a float': PLAIN.replace('007', '="007"')
        .replace('com,\n', 'com,NULL\n')
        .replace(',007', ',7.0'),
      'with managers by address': PLAIN.replace(',007', ',ZOE@example.com'),
      'with managers by surname first': PLAIN.replace('manager_id', 'manager').replace(',007', ',"Null, Zoe"'),
      'where the chief reports to herself': PLAIN.replace('com,\n', 'com,007\n'),
      'in JSON': JSON.stringify(ITEMS),
      'in JSON Lines': ITEMS.map((item) => JSON.stringify(item)).join('\r\n'),
      'in JSON that an API wrapped': JSON.stringify({ meta: { page: 1 }, data: { results: ITEMS } }, null, 2),
      'in JSON keyed by id': JSON.stringify(Object.fromEntries(ITEMS.map(({ id, ...item }) => [id, item]))),
      'in JSON rows': JSON.stringify(PLAIN.split('\n').map((line) => line.split(','))),
      'in JSON with nested names and managers': JSON.stringify(
        ITEMS.map(({ id, name, email, managerId }) => ({
          id,
          name: { givenName: name.split(' ')[0], familyName: name.split(' ')[1] },
          emails: [{ value: email }],
          manager: managerId ? { id: managerId } : null,
        })),
      ),
      'in YAML': `# Staff\npeople:\n${YAML}`,
      'in YAML with a code fence': `\`\`\`yaml\n${YAML}\`\`\`\n`,
      'in YAML documents': YAML.replaceAll('- ', '---\n  '),
      'with a pasted address': PLAIN.replace('zoe@example.com', 'Zoë <zoe@example.com>'),
    }),
  )('%s', async (_name, csv) => {
    const { load, all } = newTenant();
    expect((await load(csv)).imported).toBe(2);
    expect(await all()).toEqual(PEOPLE);
  });
});

describe('a bad file is refused with its row and cause, and changes nothing', () => {
  const start = 'id,name,email,aliases\n1,Ada,ada@example.com,\n\n';
  test.each([
    ['no id', `${start},Bo,bo@example.com,`, /row 4: the id is empty/],
    ['no name', `${start}2,,bo@example.com,`, /row 4: the name is empty/],
    ['a row cut short', `${start}2`, /row 4: the name is empty/],
    ['an id used twice', `${start}1,Bo,bo@example.com,`, /row 4: the id "1" is also in row 2/],
    ['a rounded id', `${start}1.23457E+11,Bo,,`, /row 4: a spreadsheet has rounded the id/],
    ['an unquoted separator', `${start}2,Lund, Bo,bo@example.com,`, /row 4: has 5 cells, but the header has 4/],
    ['an open quotation mark', `${start}2,"Bo,,\n3,Cy,,`, /Row 4: a quotation mark is never closed/],
    ['a quotation mark that a later row closes', `${start}2,Bo,,"b\n3,Cy,,"c"`, /Row 4: a quotation mark/],
    ['a long name', `${start}2,${'B'.repeat(201)},,`, /row 4: the name must be one line of at most 200/],
    ['an address used twice', `${start}2,Bo,ADA@example.com,`, /row 4: "ADA@example.com" would name both Ada/],
    ["a stored person's address", `${start}2,Bo,,Zoe@Example.com`, /row 4: .* would name both Zoë Null/],
    ["an alias that is another's id", `${start}2,Bo,,007`, /row 4: "007" would name both Zoë Null/],
    ["an id that is another's address", `${start}zoe@example.com,Bo,,`, /row 4: .* would name both Bo/],
    ['a NUL', `${start}2,B\0o,,`, /line 4 holds a NUL/],
    ['a heading used twice', 'id,name,Name\n1,Ada,Bo', /two columns named "name" in row 1/],
    ['unknown headings', 'a;b;c\n1;2;3', /needs the column "name".*row 1 has: a, b, c/],
    ['another kind', 'department_id,department_name,manager_id\n1,Sales,8', /import them with kind "team"/],
    ['only a header', 'id,name\n', /no rows under the header/],
    ['nothing', ' \n', /is empty/],
    ['HTML', '<table><tr><td>id</td></tr></table>', /holds XML or HTML/],
    ['broken JSON', '[\n{"id":1,"name":"Ada"}\n{"id":2}]', /not valid JSON at line 3/],
    ['JSON under a comment', '// staff\n[{"id":1,"name":"Ada"}]', /not valid JSON/],
    ['JSON with no name', '[{"id":1,"name":"Ada"},{"id":2}]', /item 2: the name is empty/],
    ['JSON with a stray value', '[{"id":1,"name":"Ada"},7]', /Item 2 is not an object/],
    ['broken YAML', '- id: 1\n  name: Ada\n  name: Bo', /not valid YAML.*line 3/],
    ['an empty list', '{"people":[]}', /is empty/],
    ['a leaving date in words', 'id,name,exit date\n1,Ada,soon', /row 2: cannot tell whether .*"soon" has passed/],
  ])('%s', async (_name, csv, cause) => {
    const { load, all } = newTenant();
    await load(PLAIN);
    await expect(load(csv)).rejects.toMatchObject({ name: 'Problem', message: expect.stringMatching(cause) });
    expect(await all()).toEqual(PEOPLE);
  });
});

test('a damaged file is imported or refused, and never reaches PostgreSQL as an error', async () => {
  const junk = fc.constantFrom(
    '"',
    ',',
    ';',
    '\n',
    '\r',
    '\\',
    "'",
    ':',
    '&',
    '{',
    '🐦',
    '\u0301',
    '\x01',
    '=',
    '@',
    ' ',
  );
  const edits = fc.array(fc.tuple(fc.nat(PLAIN.length), junk), { maxLength: 5 });
  const property = fc.asyncProperty(edits, async (inserts) => {
    const { load, all, names } = newTenant();
    const csv = inserts.reduce((text, [at, piece]) => text.slice(0, at) + piece + text.slice(at), PLAIN);
    const result = await load(csv).catch((error) => void expect(error.name).toBe('Problem'));
    const stored = await all();
    expect(stored).toHaveLength(result?.imported ?? 0);
    for (const { name } of stored.filter((person) => /\w/.test(person.name))) expect(await names(name)).toContain(name);
  });
  await fc.assert(property, { seed: 3, numRuns: 100 });
});

test('a dry run reports what an import would, and stores nothing', async () => {
  const { load, all } = newTenant();
  const csv = `${PLAIN}9,Cy,cy@example.com,404\n`;
  const rehearsal = await load(csv, 'person', { dryRun: true });
  expect(await all()).toEqual([]);
  expect(rehearsal.warnings).toEqual(['Not linked until the person is imported: "404" (row 4).']);
  expect(await load(csv)).toEqual({ ...rehearsal, dryRun: false });
});

test.each([
  ['id,name,email\n1,Ada,ALUND', /^Row 2: the email is not a mail address/],
  ['id,name,roles\n1,Ada,hr\n2,Bo,Finance', /^Row 3: .* roles are compared exactly/],
  ['id,name\n1.0,Ada\n2.0,Bo', /^Rows 2, 3: the id ends in ".0"/],
  ['id,name,title\n1,Ada', /^Row 2: fewer cells than the header/],
  ['id,name\n1,Ada\nTotal,1', /^Row 3: left out as a footer/],
  ['name,email\nAda,ada@example.com', /mail addresses are the ids/],
])('%j is imported with a warning', async (csv, warning) => {
  expect((await newTenant().load(csv)).warnings).toEqual([expect.stringMatching(warning)]);
});

test('an unmapped column is reported, and stored nowhere', async () => {
  const { load, db, tenant } = newTenant();
  const result = await load('id,name,Salary,Personal Email\n1,Ada,£98765,private@example.com');
  expect(result.sheets).toMatchObject([
    { columns: { id: 'id', name: 'name' }, ignoredColumns: ['Salary', 'Personal Email'] },
  ]);
  const { rows } = await sql`select e::text as text from directory_entities e where tenant = ${tenant}`.execute(db);
  expect(rows[0].text).toContain('Ada');
  expect(rows[0].text).not.toMatch(/£98765|private/);
});

test('a later file changes the columns it has, and leaves the others', async () => {
  const { load, find } = newTenant();
  await load('id,name,title,roles,manager_id\n1,Ada,Clerk,finance,2\n2,Bo,Chief,,');
  await load('id,name,title\n1,Ada Lund,');
  expect(await find('1')).toEqual({
    kind: 'person',
    id: '1',
    name: 'Ada Lund',
    aliases: [],
    roles: ['finance'],
    managerId: '2',
  });
});

test('files give the same directory in any order', async () => {
  const property = fc.asyncProperty(fc.shuffledSubarray(SAMPLE, { minLength: 5 }), async (files) => {
    const { load, all, links } = newTenant();
    let last;
    for (const { bytes, kind } of files) last = await load(bytes, kind);
    expect(last).toMatchObject({ warnings: [], sheets: [{ ignoredColumns: [] }] });
    expect(await all()).toHaveLength(30);
    expect(await links('kestrel-mei', { depth: 10 })).toHaveLength(64);
    expect(await links('kestrel-billing')).toEqual([
      'Anika Deshmukh owns Billing',
      'Billing depends_on Dispatch',
      'Billing depends_on Tracking',
      'Billing invoice failures member_of Billing',
      'Billing latency member_of Billing',
      'Payments owns Billing',
    ]);
  });
  await fc.assert(property, { seed: 2, numRuns: 6 });
});

test('a team that rows only name exists until a file lists it', async () => {
  const { load, names, links } = newTenant();
  await load('id,name,department,office\n1,Ada,Sales,"Austin, TX"\n2,Bo,SALES,');
  expect(await links('1')).toEqual(['Ada located_at Austin, TX', 'Ada member_of SALES']);
  await load('id,name\nt1,Sales', 'team');
  expect(await names('', 'team')).toEqual(['Sales']);
  expect(await links('t1')).toEqual(['Ada member_of Sales', 'Bo member_of Sales']);
});

test('a link that fits two entities is reported, never guessed', async () => {
  const { load, find, links } = newTenant();
  await load('id,name,manager\n1,Ada,Sam Lee\n2,Sam Lee,');
  const { warnings } = await load('id,name\n3,Sam Lee');
  expect(warnings).toEqual([expect.stringMatching(/more than one person fits.*"Sam Lee" \(person:1\)/)]);
  expect((await find('1')).managerId).toBeUndefined();

  await load('id,name\n1,Sales', 'team');
  await load('id,name,owner\na,Quotes,1\nb,Orders,team:1', 'service');
  expect([await links('a'), await links('b')]).toEqual([[], ['Sales owns Orders']]);
});

test('removing entities takes their links, addresses and implied teams, and nothing else', async () => {
  const { load, directory, tenant, all, find } = newTenant();
  await load('id,name,manager_id\n1,Ada,2');
  await load('id,name,email,team\n2,Bo,bo@example.com,Sales');
  await load('id,name\n2,Depot\n3,Yard', 'site');
  expect(await directory.remove(tenant, [{ kind: 'person', id: '2' }, '3', 'unknown'])).toBe(2);
  expect((await all()).map(({ name, managerId }) => [name, managerId])).toEqual([
    ['Ada', undefined],
    ['Depot', undefined],
  ]);
  expect(await find('bo@example.com')).toBeUndefined();
});

test('a mapping names the columns that are not recognised, and takes one away', async () => {
  const { load, all } = newTenant();
  const csv = 'Lista\nNr;Imię i nazwisko;Szef;Role;Phone\n1;Ada;2;hr;555\n2;Bo;;;';
  const columns = { id: 'Nr', name: 'imie i nazwisko', 'manager id': 'Szef', roles: 'Role', phone: '' };
  await expect(load(csv)).rejects.toThrow(/needs the column "name".*--map/);
  await expect(load(csv, 'person', { columns: { ...columns, title: 'Job' } })).rejects.toThrow(/"Job".*row 2 has: Nr/);
  await expect(load(csv, 'person', { columns: { salary: 'Nr' } })).rejects.toThrow(/no field "salary"/);
  await expect(load(csv, 'person', { columns: { ...columns, city: 'Szef' } })).rejects.toThrow(/person has no such/);
  await load(csv, 'person', { columns });
  expect((await all())[0]).toEqual({
    kind: 'person',
    id: '1',
    name: 'Ada',
    managerId: '2',
    roles: ['hr'],
    aliases: [],
  });
});

test('a long number in JSON is not rounded into another id', async () => {
  const { load, all } = newTenant();
  await load('[{"id":9007199254740993,"name":"Ada"},{"id":9007199254740992,"name":"Bo"}]');
  expect((await all()).map(({ id }) => id)).toEqual(['9007199254740993', '9007199254740992']);
});

test.each([
  '{"people":[{"id":"a","name":"Ada"}],"services":[{"name":"Quotes","owner":"a","dependsOn":["Rates","Maps"]}]}',
  '- {kind: person, id: a, name: Ada}\n- {kind: service, id: Quotes, name: Quotes, owner: a, depends on: [Rates, Maps]}',
])('one file may hold several kinds: %s', async (file) => {
  const { load, links } = newTenant();
  expect((await load(file)).sheets.map(({ kind }) => kind)).toEqual(['person', 'service']);
  expect(await links('Quotes')).toEqual(['Ada owns Quotes', 'Quotes depends_on Maps', 'Quotes depends_on Rates']);
});

test('a runbook belongs to a service, and points at a document or an address', async () => {
  const { load, directory, tenant } = newTenant();
  const csv = 'title,service,document\nLatency,Quotes,ops/quotes.md\nLatency,Rates,https://wiki.example/rates';
  await expect(load(`${csv}\nErrors,Rates,`, 'runbook')).rejects.toThrow(/row 4: a runbook needs a document or a url/);
  await load(csv, 'runbook');
  const runbookOf = async (service) => (await directory.graph(tenant, service, { type: 'member_of' })).entities[1];
  expect(await runbookOf('Quotes')).toMatchObject({ kind: 'runbook', name: 'Latency', documentId: 'ops/quotes.md' });
  expect(await runbookOf('Rates')).toMatchObject({ id: 'Rates/Latency', url: 'https://wiki.example/rates' });
});
