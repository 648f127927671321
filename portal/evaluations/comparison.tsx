import { useState } from 'react';
import { Link } from 'wouter';
import type { CaseResult } from '../../client/index.ts';
import type { Side, Trial } from '../../domain/evaluation/report.ts';
import { partsOf, share, sideBySide } from '../rules/evaluation.ts';
import { capital, count, gist, visible } from '../rules/words.ts';
import { Badge } from '../ui/badge.tsx';
import { Pairs } from '../ui/page.tsx';
import { Notice } from '../ui/states.tsx';
import { Value } from '../ui/value.tsx';

/** One case. Its steps are rendered only once it is opened. */
export function Comparison({ of: result, open: initially }: { of: CaseResult; open: boolean }) {
  const [open, setOpen] = useState(initially);
  const failed = result.candidate.checks.find(({ passed, runs }) => passed < runs);
  return (
    <li>
      <details className="comparison" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <strong className="text">{visible(result.name)}</strong>{' '}
          <small>{visible(failed?.detail ?? gist(result.input))}</small>
        </summary>
        {open && <Sides of={result} />}
      </details>
    </li>
  );
}

function Sides({ of: { input, missionId, baseline, candidate } }: { of: CaseResult }) {
  const { step, expected = '', actual = '' } = candidate.shown.departure ?? {};
  const rows = sideBySide(baseline?.shown.taken ?? [], candidate.shown.taken);
  return (
    <div className="stack">
      <Pairs
        of={{
          Input: <Value of={input} depth={1} />,
          Mission: missionId && <Link href={`/missions/${missionId}`}>The recorded mission</Link>,
        }}
      />
      {step && (
        <Notice tone="warn">
          <strong>It left its record at step {step}.</strong>
          <div className="text">Recorded: {visible(expected)}</div>
          <div className="text">Candidate: {visible(actual)}</div>
        </Notice>
      )}
      <table className="sides">
        <thead>
          <tr>
            <th scope="col">Baseline: {baseline ? `${share(baseline)} passed` : 'not run'}</th>
            <th scope="col">Candidate: {share(candidate)} passed</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(([before, after], index) => (
            <tr key={index} className={baseline && before?.played !== after?.played ? 'differs' : undefined}>
              <td>{before && <StepCell of={before} />}</td>
              <td>{after ? <StepCell of={after} /> : <span className="muted">Left out</span>}</td>
            </tr>
          ))}
          <tr>
            <td>{baseline && <End of={baseline} />}</td>
            <td>
              <End of={candidate} />
            </td>
          </tr>
        </tbody>
      </table>
    </div>
  );
}

function StepCell({ of: { step, played } }: { of: Trial['taken'][number] }) {
  const { title, asked, given } = partsOf(step);
  const json = (value: unknown) => visible(typeof value === 'string' ? value : JSON.stringify(value));
  return (
    <div className="step-cell">
      <div className="row">
        <strong className="text">{typeof played === 'number' ? `${played + 1}. ${title}` : title}</strong>
        {played === null && !('wait' in step && step.kind === 'time') && <Badge tone="bad">Not in the record</Badge>}
        {played === undefined && <Badge tone="info">Live</Badge>}
      </div>
      {asked !== undefined && <code className="text">{json(asked)}</code>}
      {given !== undefined && played !== null && <small className="text">{json(given)}</small>}
    </div>
  );
}

function End({ of: { shown, checks } }: { of: Side }) {
  const { status, result, error } = shown.ending;
  return (
    <div className="step-cell">
      {shown.omitted && <small>{count(shown.omitted, 'more step is', 'more steps are')} not shown.</small>}
      <strong>{capital(status)}</strong>
      <Value of={error?.message ?? result} depth={1} />
      {checks.map(({ name, passed, runs, detail = shown.checks.find((check) => check.name === name)?.detail }) => (
        <div key={name}>
          <Badge tone={passed === runs ? 'good' : 'bad'}>
            {runs > 1 ? share({ passed, runs }) : passed ? 'Passed' : 'Failed'}
          </Badge>{' '}
          {name}
          {detail && <small className="text">: {visible(detail)}</small>}
        </div>
      ))}
    </div>
  );
}
