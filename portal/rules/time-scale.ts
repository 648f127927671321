import type { Lane, Row, Span } from './waterfall.ts';

type Closed = Required<Span>;

const LEAST_GAP_MS = 250;
/** A gap between calls is drawn no longer than this share of all calls together. */
const GAP_SHARE = 0.5;

export interface TimeScale {
  /** From 0 to 1. */
  place(time: number): number;
  shortened: boolean;
}

/** Days of waiting would leave a second of work no width, so long gaps between calls are shortened. */
export function timeScale(rows: Row[], from: number, to: number): TimeScale {
  const calls = merged(rows, ['model', 'tool'], to);
  const longest = Math.max(LEAST_GAP_MS, total(calls) * GAP_SHARE);
  const edges = rows.flatMap(({ bars }) => bars.flatMap(({ start, end = to }) => [start, end]));
  const times = [...new Set([from, ...edges, to])].sort((a, b) => a - b);

  const places = new Map<number, number>();
  let [length, call, shortened] = [0, 0, false];
  times.forEach((time, index) => {
    const gap = time - (times[index - 1] ?? time);
    while ((calls[call]?.end ?? Infinity) < time) call++;
    const idle = (calls[call]?.start ?? Infinity) >= time;
    shortened ||= idle && gap > longest;
    length += idle ? Math.min(gap, longest) : gap;
    places.set(time, length);
  });
  return { shortened, place: (time) => (places.get(time) ?? length) / (length || 1) };
}

/** Time on the clock in which any row of this lane was under way. */
export function timeIn(rows: Row[], lane: Lane, now: number): number {
  return total(merged(rows, [lane], now));
}

function merged(rows: Row[], lanes: Lane[], now: number): Closed[] {
  const bars = rows.flatMap((row) => (lanes.includes(row.lane) ? row.bars : [])).sort((a, b) => a.start - b.start);
  const spans: Closed[] = [];
  for (const { start, end = Math.max(start, now) } of bars) {
    const last = spans.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else spans.push({ start, end });
  }
  return spans;
}

function total(spans: Closed[]): number {
  return spans.reduce((sum, { start, end }) => sum + end - start, 0);
}
