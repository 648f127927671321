import { strToU8, zipSync } from 'fflate';

const RELATION = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const DATE_STYLE = '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>';

function cell(value, place) {
  if (value === null) return '';
  if (value instanceof Date) return `<c r="${place}" s="1"><v>${value / 86_400_000 + 25_569}</v></c>`;
  if (typeof value === 'string') return `<c r="${place}" t="inlineStr"><is><t>${value}</t></is></c>`;
  return `<c r="${place}">${value.xml ?? `<v>${value}</v>`}</c>`;
}

function sheetXml({ rows = [], data, merged = [] }) {
  const cells = (row, number) => row.map((value, column) => cell(value, String.fromCharCode(65 + column) + number));
  const body =
    data ?? rows.map((row, index) => `<row r="${index + 1}">${cells(row, index + 1).join('')}</row>`).join('');
  const merges = merged.map((ref) => `<mergeCell ref="${ref}"/>`).join('');
  return `<worksheet><sheetData>${body}</sheetData><mergeCells>${merges}</mergeCells></worksheet>`;
}

/** An XLSX file. Each sheet is its rows, or `{ rows, merged, state }`, or `{ data }` with the XML of its rows. */
export function workbook(byName) {
  const sheets = Object.entries(byName).map(([name, sheet]) => ({ name, ...(sheet.length ? { rows: sheet } : sheet) }));
  const each = (write) => sheets.map(write).join('');
  const list = each(({ name, state = 'visible' }, n) => `<sheet name="${name}" state="${state}" r:id="s${n}"/>`);
  const relations = each((_, n) => `<Relationship Id="s${n}" Type="${RELATION}/worksheet" Target="s${n}.xml"/>`);
  const parts = {
    'xl/workbook.xml': `<workbook xmlns:r="${RELATION}"><sheets>${list}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${relations}</Relationships>`,
    'xl/styles.xml': DATE_STYLE,
    ...Object.fromEntries(sheets.map((sheet, n) => [`xl/s${n}.xml`, sheetXml(sheet)])),
  };
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)]))));
}

/** The same archive, with every part claiming to unpack to this many bytes. */
export function claiming(size, archive) {
  const forged = Buffer.from(archive);
  for (let at = forged.indexOf('PK\x01\x02'); at >= 0; at = forged.indexOf('PK\x01\x02', at + 4)) {
    forged.writeUInt32LE(size, at + 24);
  }
  return forged;
}
