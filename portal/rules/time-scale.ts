import type { Lane, Row, Span } from './waterfall.ts';

type Closed = Required<Span>;

const LEAST_MS = 250;
/** An idle gap, with no call or wait under way, is compressed from this fraction of a wait's threshold. */
const IDLE_SHARE = 0.1;

export interface TimeScale {
  /** The position, from 0 to 1, of a time at which a bar begins or ends. */
  place(time: number): number;
  shortened: boolean;
}

/**
 * On a linear scale, days of waiting would leave a second of work no width. So calls are linear, and so is a gap no
 * longer than all calls together. A longer gap is logarithmic.
 */
export function timeScale(rows: Row[], from: number, to: number): TimeScale {
  const calls = merged(barsIn(rows, ['model', 'tool']), to);
  const waits = merged([...barsIn(rows, ['child', 'human', 'outside']), ...queuesOf(rows)], to);
  const [inCall, inWait] = [covering(calls), covering(waits)];
  const room = Math.max(LEAST_MS, total(calls));
  const edges = rows.flatMap(({ bars, queues }) => [...bars, ...queues].flatMap(({ start, end = to }) => [start, end]));
  const times = [...new Set([from, ...edges, to])].sort((a, b) => a - b);

  const places = new Map<number, number>();
  let [length, shortened] = [0, false];
  times.forEach((time, index) => {
    const gap = time - (times[index - 1] ?? time);
    const limit = inCall(time) ? Infinity : inWait(time) ? room : room * IDLE_SHARE;
    shortened ||= gap > limit;
    length += gap > limit ? limit * (1 + Math.log10(gap / limit) / 2) : gap;
    places.set(time, length);
  });
  return { shortened, place: (time) => (places.get(time) ?? length) / (length || 1) };
}

/** The wall-clock time during which any row of this lane was active. */
export function timeIn(rows: Row[], lane: Lane, now: number): number {
  return total(merged(barsIn(rows, [lane]), now));
}

/** The wall-clock time during which any call waited for a limit. */
export function timeQueued(rows: Row[], now: number): number {
  return total(merged(queuesOf(rows), now));
}

const barsIn = (rows: Row[], lanes: Lane[]) => rows.flatMap((row) => (lanes.includes(row.lane) ? row.bars : []));
const queuesOf = (rows: Row[]) => rows.flatMap(({ queues }) => queues);

/** Returns a test of whether a span covers the moment just before a time. Call it with ascending times. */
function covering(spans: Closed[]): (time: number) => boolean {
  let next = 0;
  return (time) => {
    while ((spans[next]?.end ?? Infinity) < time) next++;
    return (spans[next]?.start ?? Infinity) < time;
  };
}

function merged(unsorted: Span[], now: number): Closed[] {
  const bars = unsorted.toSorted((a, b) => a.start - b.start);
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
