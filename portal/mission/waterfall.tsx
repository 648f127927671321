import { defaultRangeExtractor, useVirtualizer } from '@tanstack/react-virtual';
import { Clock, Dot, Flag, GitBranch, type LucideIcon, Sparkles, User, Wrench } from 'lucide-react';
import { type KeyboardEvent, memo, useEffect, useId, useRef } from 'react';
import type { TimeScale } from '../rules/time-scale.ts';
import type { Lane, Row } from '../rules/waterfall.ts';
import { duration, moment } from '../rules/words.ts';
import { Badge, Outcome } from '../ui/badge.tsx';

export const LANES: Record<Lane, { name: string; Icon: LucideIcon }> = {
  model: { name: 'Model', Icon: Sparkles },
  tool: { name: 'Tools', Icon: Wrench },
  child: { name: 'Children', Icon: GitBranch },
  human: { name: 'People', Icon: User },
  outside: { name: 'Outside', Icon: Clock },
  local: { name: 'Local', Icon: Dot },
  note: { name: 'Note', Icon: Flag },
};

/** The errors of a call that was never made, since its approval did not come. */
const UNAPPROVED = ['rejected', 'expired', 'withdrawn'];
const ROW_PX = 34;
const MOVES: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

interface Props {
  rows: Row[];
  scale: TimeScale;
  now: number;
  /** Keeps the newest row in view, until the user scrolls away or selects a row. */
  live: boolean;
  selected: string | undefined;
  onSelect(key: string): void;
}

/** A virtualized list box: it renders only the visible rows and the selected one. */
export function Waterfall({ rows, scale, now, live, selected, onSelect }: Props) {
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  const current = rows.findIndex(({ key }) => key === selected);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => box.current,
    estimateSize: () => ROW_PX,
    overscan: 8,
    rangeExtractor: (range) =>
      [...new Set([...defaultRangeExtractor(range), ...(current < 0 ? [] : [current])])].sort((a, b) => a - b),
  });
  const following = useRef(live);
  const height = virtual.getTotalSize();
  useEffect(() => {
    if (following.current && current < 0) box.current?.scrollTo({ top: height });
  }, [height, current]);
  useEffect(() => {
    if (current >= 0) virtual.scrollToIndex(current);
  }, [current, virtual]);

  function move(event: KeyboardEvent) {
    const by = MOVES[event.key];
    const next = by && rows[Math.max(0, Math.min(rows.length - 1, current + by))];
    if (!next) return;
    event.preventDefault();
    onSelect(next.key);
  }

  return (
    <div
      ref={box}
      className="waterfall"
      role="listbox"
      aria-label="Steps"
      aria-activedescendant={current < 0 ? undefined : `${id}-${current}`}
      tabIndex={0}
      onKeyDown={move}
      onScroll={({ currentTarget: { scrollTop, clientHeight } }) => {
        following.current = live && scrollTop + clientHeight > height - ROW_PX;
      }}
    >
      <div style={{ height }}>
        {virtual.getVirtualItems().map(({ index, start }) => {
          const row = rows[index];
          return (
            row && (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list box has the focus
              <div
                key={row.key}
                id={`${id}-${index}`}
                role="option"
                aria-selected={index === current}
                aria-posinset={index + 1}
                aria-setsize={rows.length}
                className={`step ${row.lane}`}
                style={{ top: start, height: ROW_PX }}
                onClick={() => onSelect(row.key)}
              >
                <Step row={row} scale={scale} now={now} />
              </div>
            )
          );
        })}
      </div>
    </div>
  );
}

const Step = memo(function Step({ row, scale, now }: { row: Row; scale: TimeScale; now: number }) {
  const { lane, label, bars, queues, error, start, end, outcome, deed } = row;
  const { Icon, name } = LANES[lane];
  const over = (from: number, to = now) => ({
    left: `${scale.place(from) * 100}%`,
    width: `${(scale.place(to) - scale.place(from)) * 100}%`,
  });
  const retried = bars.length > 1 || row.retryAt;
  return (
    <>
      <span className="step-name">
        <Icon />
        <span className="unseen">{name}: </span>
        <span className="one-line" title={label}>
          {label}
        </span>
        {outcome && <Outcome of={outcome} />}
        {queues.some((span) => span.end === undefined) && <Badge>Queued</Badge>}
        {error && UNAPPROVED.includes(error.code) ? (
          <Badge>Not done</Badge>
        ) : error || (end === undefined && bars.at(-1)?.failed) ? (
          <Badge tone="bad">{bars.length > 1 ? `Failed ×${bars.length}` : 'Failed'}</Badge>
        ) : (
          bars.length > 1 && <Badge tone="warn">{bars.length} tries</Badge>
        )}
      </span>
      {!deed && (
        <span className="track">
          {retried && <i className="backoff" style={over(start, end)} />}
          {queues.map((span) => (
            <i key={span.start} className="queued" style={over(span.start, span.end)} />
          ))}
          {Object.entries(bars).map(([attempt, bar]) => (
            <i
              key={attempt}
              className={bar.failed ? 'failed' : bar.end === undefined ? 'going' : undefined}
              style={over(bar.start, bar.end)}
            />
          ))}
        </span>
      )}
      <small className="figure">{deed ? moment(deed.at) : lane !== 'local' && duration((end ?? now) - start)}</small>
    </>
  );
});
