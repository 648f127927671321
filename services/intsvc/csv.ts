import { stripVTControlCharacters } from 'node:util';
import { CsvError, parse } from 'csv-parse/sync';
import { Problem } from '../../domain/problem.ts';

export interface Row {
  /** As a spreadsheet numbers it: from 1, counting titles and blank rows. */
  number: number;
  cells: string[];
}

export interface Table {
  header: Row;
  rows: Row[];
}

const SEPARATORS = [',', ';', '\t', '|'];
/** How far down, under titles and notes, the header may be. */
const HEADER_ROWS = 50;

/**
 * The separator and the header are found together: they are the pair whose cells `score` rates highest.
 * Titles above the header, blank rows and repeats of the header are left out.
 */
export function readCsv(text: string, score: (cells: string[]) => number): Table {
  const candidates = SEPARATORS.flatMap((separator) =>
    topRows(text, separator).map((header) => ({ separator, header, score: score(header.cells) })),
  );
  // Where nothing is recognised, the widest row is the likeliest header, and so the one for an error to quote.
  const [best] = candidates.sort((a, b) => b.score - a.score || (a.score ? 0 : filled(b.header) - filled(a.header)));
  const rows = parseRows(text, best?.separator ?? ',');
  if (!best) throw new Problem('unreadable_file', 'The file is empty.');

  const { header } = best;
  const repeatsHeader = (row: Row) => header.cells.every((cell, column) => cell === row.cells[column]);
  return { header, rows: rows.filter((row) => row.number > header.number && !repeatsHeader(row)) };
}

export function filled(row: Row): number {
  return row.cells.filter(Boolean).length;
}

/** A wrong separator may well break the quoting. The right one's error is raised when the whole file is read. */
function topRows(text: string, separator: string): Row[] {
  const rows: Row[] = [];
  try {
    parseRows(text, separator, HEADER_ROWS, rows);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
  return rows;
}

function parseRows(text: string, separator: string, to?: number, rows: Row[] = []): Row[] {
  let number = 0;
  const unclosed = () => new Problem('unreadable_file', `Row ${number + 1}: a quotation mark is never closed.`);
  try {
    parse(text, {
      delimiter: separator,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      ltrim: true,
      to,
      on_record(cells: string[]) {
        // Relaxed quoting lets a stray quotation mark swallow the rows up to the next one. It then stays in the cell.
        if (cells.some((cell) => cell.startsWith('"') && /[\r\n]/.test(cell) && cell.includes(`${separator}"`))) {
          throw unclosed();
        }
        const row = { number: ++number, cells: cells.map(clean) };
        if (filled(row) > 0) rows.push(row);
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === 'CSV_QUOTE_NOT_CLOSED') throw unclosed();
    throw new Problem('unreadable_file', `Row ${number + 1} is not valid CSV: ${error.message}`);
  }
  return rows;
}

/** Drops what a spreadsheet does not show: padding, invisible marks, and the ="007" that guards leading zeros. */
function clean(cell: string): string {
  return stripVTControlCharacters(cell)
    .replace(/[\u200b\ufeff]|[^\P{Cc}\t\n\r]/gu, '')
    .replace(/\r\n?/g, '\n')
    .trim()
    .replace(/^="(.*)"$/, '$1')
    .replace(/^"([^"]*)"$/, '$1');
}
