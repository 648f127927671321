import { stringify } from 'csv-stringify/sync';
import { clip } from '../base/text.ts';
import { AuditRecord } from './record.ts';

const COLUMNS = AuditRecord.keyof().options;
/** Excel spills a cell of more than 32,767 characters into the next row. */
const MAX_CELL = 32_000;
const CUT = ' (cut short: the JSON Lines export has all of it)';
/** What a spreadsheet would turn into a number, a date or a truth value, as it would the employee id 00123. */
const CONVERTED = /^(?:[\s\d.,:/%$€£()-]*\d[\s\d.,:/%()e+-]*|true|false)$/i;

/** With a byte order mark, without which Excel does not read UTF-8. */
export const CSV_HEADER = stringify([COLUMNS], { bom: true, record_delimiter: 'windows' });

/** An apostrophe goes before any text that a spreadsheet would run as a formula, or convert. */
export function toCsvRow(record: AuditRecord): string {
  const details = JSON.stringify(record.details);
  const cells = { ...record, details: details.length > MAX_CELL ? clip(details, MAX_CELL) + CUT : details };
  const row = COLUMNS.map((column) => cells[column]).map((cell) =>
    typeof cell === 'string' && CONVERTED.test(cell) ? `'${cell}` : cell,
  );
  return stringify([row], { escape_formulas: true, quoted_string: true, record_delimiter: 'windows' });
}
