import { raised } from '../outline.ts';

/** Text on one baseline, in points from the page's bottom left. */
export interface Run {
  text: string;
  left: number;
  right: number;
  y: number;
  size: number;
  font: string;
}

/** `cells` are its parts between wide gaps, with "\n" where one wraps. `bottom` is its lowest baseline. */
export interface Line extends Omit<Run, 'text'> {
  cells: Pick<Run, 'text' | 'left' | 'right'>[];
  bottom: number;
}

// Distances are in font sizes.
const SPACE = 0.15;
const CELL_GAP = 1;
const SAME_LINE = 0.55;
const WRAP = 1.5;
/** More lines than this, side by side, are the page's columns and not a table's cells. */
const MAX_CELL_LINES = 8;

export const MARKER = /^(?:[•◦▪‣●○■–*-]|\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-z]|[ivx]{2,4})[.)])(?=\s|$)/;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}]/gu;

/** A page's lines in the order that they were drawn, which keeps each column whole. */
export function linesOf(runs: Run[]): Line[] {
  const groups: Run[][] = [];
  for (const run of runs) {
    const group = groups.at(-1);
    const last = group?.at(-1);
    if (last && Math.abs(run.y - last.y) < SAME_LINE * Math.max(run.size, last.size)) group?.push(run);
    else groups.push([run]);
  }
  const lines: Line[] = [];
  for (const group of groups) addLine(lines, toLine(group));
  return lines;
}

export function textOf({ cells }: Line): string {
  return cells.map(({ text }) => text).join(' ');
}

function toLine(runs: Run[]): Line {
  const { y, size, font } = runs.reduce((main, run) => (weight(run) > weight(main) ? run : main));
  const whole = runs.map(({ text }) => text).join('');
  const backwards = (whole.match(RIGHT_TO_LEFT)?.length ?? 0) > whole.length / 2;
  const cells: Line['cells'] = [];
  let previous: Run | undefined;
  for (const run of runs.toSorted((a, b) => a.left - b.left)) {
    // Bold is sometimes faked by drawing the text twice.
    if (run.text === previous?.text && run.left - previous.left < (run.right - run.left) / 4) continue;
    previous = run;
    const text = run.size < size * 0.85 && run.y > y + size * 0.15 ? raised(run.text) : run.text;
    const cell = cells.at(-1);
    const gap = cell ? (run.left - cell.right) / size : 0;
    const followsMarker = cells.length === 1 && gap < 3 && /^(\d[\d.]*)?$/.test(cell?.text.replace(MARKER, '') ?? '');
    if (!cell || (gap >= CELL_GAP && !followsMarker)) cells.push({ text, left: run.left, right: run.right });
    else {
      cell.text = (backwards ? [text, cell.text] : [cell.text, text]).join(gap > SPACE ? ' ' : '');
      cell.right = Math.max(cell.right, run.right);
    }
  }
  const [left = 0, right = 0] = [cells[0]?.left, cells.at(-1)?.right];
  return { cells: backwards ? cells.reverse() : cells, left, right, y, bottom: y, size, font };
}

function weight({ text, size }: Run): number {
  return text.length * size ** 3;
}

/** A table is drawn cell by cell, so the lines of a row whose cells wrap go down, then back up and to the right. */
function addLine(lines: Line[], line: Line): void {
  const last = lines.at(-1);
  const before = last?.cells.at(-2);
  if (last && before && line.left > before.right && isJustBelow(last, line)) {
    wrapInto(last, line);
    return;
  }
  const isBeside = ({ right, bottom }: Line) => right < line.left && bottom <= line.y + line.size;
  const recent = lines.slice(-MAX_CELL_LINES - 1);
  const [row, ...below] = recent.slice(recent.findLastIndex((other) => !isBeside(other)) + 1);
  if (!row || below.length >= MAX_CELL_LINES) {
    lines.push(line);
    return;
  }
  lines.length -= below.length;
  for (const wrapped of below) wrapInto(row, wrapped);
  row.cells.push(...line.cells);
  row.right = line.right;
  row.bottom = line.bottom;
}

function isJustBelow(above: Line, line: Line): boolean {
  const drop = above.bottom - line.y;
  return drop > 0 && drop < WRAP * line.size && line.left < above.right;
}

function wrapInto(row: Line, { cells: [first, ...others], right, bottom }: Line): void {
  const cell = row.cells.at(-1);
  if (!cell || !first) return;
  cell.text += `\n${first.text}`;
  cell.right = Math.max(cell.right, first.right);
  row.cells.push(...others);
  row.right = Math.max(row.right, right);
  row.bottom = bottom;
}
