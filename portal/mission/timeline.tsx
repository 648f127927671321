import { useMemo, useState } from 'react';
import type { Mission } from '../../client/index.ts';
import { hasEnded } from '../rules/rights.ts';
import { timeIn, timeQueued, timeScale } from '../rules/time-scale.ts';
import type { Lane, Row } from '../rules/waterfall.ts';
import { count, duration } from '../rules/words.ts';
import { Check } from '../ui/fields.tsx';
import { Empty } from '../ui/states.tsx';
import { useNow } from '../ui/time.tsx';
import { StepDetail } from './step.tsx';
import { LANES, Waterfall } from './waterfall.tsx';

const TIMED: Lane[] = ['model', 'tool', 'child', 'human', 'outside'];

export function Timeline({ mission, rows: all }: { mission: Mission; rows: Row[] }) {
  const [chosen, setChosen] = useState<string>();
  const [wanted, setWanted] = useState<boolean>();
  const [onlyErrors, setOnlyErrors] = useState(false);
  const ended = hasEnded(mission);
  const clock = useNow(!ended && 1000);
  const from = Date.parse(mission.createdAt);
  const to = Math.max(Date.parse(mission.updatedAt), ended ? 0 : Math.floor(clock / 1000) * 1000);

  const withLocal = wanted ?? all.every(({ lane }) => lane === 'local' || lane === 'note');
  const failing = useMemo(() => all.filter((row) => row.error || row.failures.length > 0), [all]);
  const rows = useMemo(
    () => (onlyErrors ? failing : all.filter((row) => withLocal || row.lane !== 'local' || row.error)),
    [all, failing, withLocal, onlyErrors],
  );
  const scale = useMemo(() => timeScale(rows, from, to), [rows, from, to]);
  const totals = useMemo(
    () =>
      TIMED.filter((lane) => all.some((row) => row.lane === lane)).map(
        (lane) => [lane, timeIn(all, lane, to)] as const,
      ),
    [all, to],
  );
  const queuedMs = useMemo(() => timeQueued(all, to), [all, to]);

  if (all.length === 0) {
    return (
      <Empty title={ended ? 'It took no steps' : 'No step has begun yet'}>
        {ended ? 'The agent made no call and asked nobody.' : 'Steps appear here as they happen.'}
      </Empty>
    );
  }
  // In a failed or blocked mission, select the last failing step by default.
  const lastFailure = ['failed', 'blocked'].includes(mission.status) ? failing.at(-1) : undefined;
  const selected = rows.find(({ key }) => key === (chosen ?? lastFailure?.key));

  return (
    <div className="stack">
      <ul className="legend" aria-label="Where the time went">
        {totals.map(([lane, ms]) => (
          <li key={lane} className={lane}>
            {LANES[lane].name} <strong className="figure">{duration(ms)}</strong>
          </li>
        ))}
        {queuedMs > 0 && (
          <li className="queued">
            Queued <strong className="figure">{duration(queuedMs)}</strong>
          </li>
        )}
      </ul>
      <Waterfall rows={rows} scale={scale} now={to} live={!ended} selected={selected?.key} onSelect={setChosen} />
      <div className="row spread">
        <small>
          {count(rows.filter(({ deed }) => !deed).length, 'step')} in {duration(to - from)}.
          {scale.shortened && ' Long gaps are drawn shorter.'}
        </small>
        <div className="row">
          {failing.length > 0 && (
            <Check checked={onlyErrors} onChange={setOnlyErrors}>
              Only errors ({failing.length})
            </Check>
          )}
          <Check checked={withLocal} onChange={setWanted}>
            Facts and local steps
          </Check>
        </div>
      </div>
      {selected && <StepDetail key={selected.key} row={selected} now={to} reveal={chosen !== undefined} />}
    </div>
  );
}
