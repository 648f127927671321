import { EntityKind } from '../../domain/directory.ts';
import { type FieldError, Problem } from '../../domain/problem.ts';
import { clip } from '../../domain/text.ts';
import { type Columns, headingKey, mapColumns, missingColumn } from './columns.ts';
import { filled, type Row, readCsv } from './csv.ts';
import { type DirectoryRecord, mailAddresses, toEntity } from './record.ts';
import { atRow, describeRows, refuseRows } from './report.ts';
import { readRow } from './row.ts';

/** One file, read and checked as far as it can be without the rest of the directory. */
export interface Sheet {
  kind: EntityKind;
  /** By id, each with the number of its row. */
  records: Map<string, { number: number; record: DirectoryRecord }>;
  columns: Record<string, string>;
  ignoredColumns: string[];
  warnings: string[];
}

/** Values that are imported, but may not do what their author expects. */
const DOUBTS: [string, (record: DirectoryRecord) => boolean][] = [
  [
    'the email is not a mail address, so it is kept as an alias',
    ({ values }) => Boolean(values.email) && mailAddresses(values.email).length === 0,
  ],
  [
    'a role has capitals, spaces or punctuation; roles are compared exactly',
    (record) => toEntity(record).roles.some((role) => /[^a-z\d_:-]/.test(role)),
  ],
  ['the id ends in ".0" and is kept so; save the column as text if that is a mistake', ({ id }) => /^\d+\.0$/.test(id)],
];

export function readSheet(kind: EntityKind, text: string): Sheet {
  if (/^\s*(\[\s*\{|\{\s*"|<[?!a-z])/i.test(text)) {
    throw new Problem('unreadable_file', 'The file holds JSON, XML or HTML. Save it as CSV.');
  }
  const { header, rows } = readCsv(text, (cells) => mapColumns(kind, cells).size);
  const columns = checkHeader(kind, header);
  const body = rows.slice(0, rows.findLastIndex((row) => !isFooter(row, header)) + 1);
  if (body.length === 0)
    throw new Problem('unreadable_file', `There are no rows under the header (row ${header.number}).`);

  const records = readRecords(kind, header, body, columns);
  const short = body.filter((row) => [...columns.values()].some((column) => column >= row.cells.length));
  const used = new Set(columns.values());
  return {
    kind,
    records,
    columns: Object.fromEntries([...columns].map(([field, column]) => [field, header.cells[column] ?? ''])),
    ignoredColumns: header.cells.filter((heading, column) => heading && !used.has(column)),
    warnings: [
      ...(kind === 'person' && !columns.has('id') ? ['There is no "id" column, so mail addresses are the ids.'] : []),
      ...DOUBTS.flatMap(([cause, applies]) =>
        describeRows(
          [...records.values()].filter(({ record }) => applies(record)),
          cause,
        ),
      ),
      ...describeRows(short, 'fewer cells than the header; the rest were read as empty'),
      ...describeRows(rows.slice(body.length), 'left out as a footer'),
    ],
  };
}

function checkHeader(kind: EntityKind, { number, cells }: Row): Columns {
  const columns = mapColumns(kind, cells);
  const missing = missingColumn(kind, columns);
  if (missing) {
    const likely = EntityKind.options.find((other) => {
      const asOther = mapColumns(other, cells);
      return asOther.size >= columns.size && !missingColumn(other, asOther);
    });
    const found = clip(cells.filter(Boolean).join(', '), 300);
    const advice = likely ? `If these are ${likely}s, import them with kind "${likely}".` : 'Rename or add a column.';
    throw new Problem(
      'unreadable_file',
      `A ${kind} needs the column ${missing}, but row ${number} has: ${found}. ${advice}`,
    );
  }
  const keys = cells.map(headingKey);
  for (const column of columns.values()) {
    if (keys.lastIndexOf(keys[column] ?? '') !== column) {
      throw new Problem(
        'unreadable_file',
        `Row ${number} has two columns named "${cells[column]}". Remove or rename one.`,
      );
    }
  }
  return columns;
}

/** A report may end in a total, a rule, or a line such as "Exported on 3 May". */
function isFooter(row: Row, header: Row): boolean {
  const [first = '', ...rest] = row.cells.filter(Boolean);
  const isTotal = /^(grand |sub)?totals?\b/i.test(first) && rest.every((cell) => !/\p{L}{4}/u.test(cell));
  const isNote = rest.length === 0 && /\s|^[^\p{L}\p{N}]+$/u.test(first) && !/[,;\t|].*[,;\t|]/.test(first);
  const hasOwnId = /id$|number$/.test(headingKey(header.cells[row.cells.indexOf(first)] ?? ''));
  return filled(header) > 1 && (isTotal || (isNote && (hasOwnId || row.cells.length === 1)));
}

function readRecords(kind: EntityKind, header: Row, rows: Row[], columns: Columns): Sheet['records'] {
  const records: Sheet['records'] = new Map();
  const errors: FieldError[] = [];
  // Some programs end every row but the header with a separator.
  const width = Math.max(
    header.cells.length,
    rows.reduce((least, row) => Math.min(least, row.cells.length), Infinity),
  );
  for (const { number, cells } of rows) {
    if (cells.length > width || cells.slice(header.cells.length).some(Boolean)) {
      const cause = `has ${cells.length} cells, but the header has ${header.cells.length}`;
      errors.push(atRow(number, `${cause}: put quotation marks around a value that holds the separator`));
      continue;
    }
    const { record, faults } = readRow(kind, cells, columns);
    const earlier = records.get(record.id);
    if (faults.length > 0) errors.push(atRow(number, faults.join(', and ')));
    else if (!earlier) records.set(record.id, { number, record });
    else if (JSON.stringify(earlier.record) !== JSON.stringify(record)) {
      errors.push(atRow(number, `the id "${record.id}" is also in row ${earlier.number}, with other values`));
    }
  }
  refuseRows(errors);
  return records;
}
