import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { useLocation } from 'wouter';
import type { Evaluation } from '../../client/index.ts';
import type { Verdict } from '../../domain/evaluation/report.ts';
import { godwit, usePaged } from '../connection.ts';
import { interval, share, VERDICTS } from '../rules/evaluation.ts';
import { isStaff } from '../rules/rights.ts';
import { capital, count, moment, money } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Button } from '../ui/button.tsx';
import { RemovalDialog } from '../ui/dialog.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Page } from '../ui/page.tsx';
import { Empty, Loaded, Notice, PagedList } from '../ui/states.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { useUrlState } from '../ui/url-state.ts';
import { Comparison } from './comparison.tsx';
import { Standing } from './page.tsx';

export function EvaluationPage({ id }: { id: string }) {
  const query = useQuery({ queryKey: ['evaluation', id], queryFn: () => godwit.evaluations.get(id) });
  const [nameOf, mayRemove, [, navigate]] = [useNames(), isStaff(useCaller()), useLocation()];
  const [removing, setRemoving] = useState(false);
  const { data } = query;
  const about = data && `Against ${data.baseline.label}. Run by ${nameOf(data.by)}, ${moment(data.createdAt)}.`;
  return (
    <Page
      title={data?.candidate.label ?? 'Evaluation'}
      about={about}
      badge={data && <Standing of={data} />}
      back={{ href: '/evaluations', name: 'Evaluations' }}
      actions={data && mayRemove && <Button onPress={() => setRemoving(true)}>Remove…</Button>}
    >
      <Loaded query={query} what="the evaluation">
        {(evaluation) => (
          <>
            <Notice tone={evaluation.ok ? 'good' : 'warn'}>{evaluation.conclusion}</Notice>
            <Results of={evaluation} />
            <Totals of={evaluation} />
          </>
        )}
      </Loaded>
      {removing && (
        <RemovalDialog
          title="Remove this report"
          verb="Remove it"
          act={() => godwit.evaluations.remove(id)}
          done="The report has been removed."
          onDone={() => navigate('/evaluations')}
          onClose={() => setRemoving(false)}
        >
          <p>Its cases and their missions stay.</p>
        </RemovalDialog>
      )}
    </Page>
  );
}

/** Opens on the worst verdict that any case has. */
function Results({ of: { id, verdicts, cases, stored } }: { of: Evaluation }) {
  const [read, change] = useUrlState();
  const present = (Object.keys(VERDICTS) as Verdict[]).filter((each) => verdicts[each] > 0);
  const verdict = present.find((each) => each === read('verdict')) ?? present[0] ?? 'same';
  const query = usePaged(['evaluation', id, verdict], (cursor) =>
    godwit.evaluations.results(id, { verdict, cursor, limit: 10 }),
  );
  const tabs = Object.fromEntries(present.map((each) => [each, `${VERDICTS[each].word} (${verdicts[each]})`]));
  return (
    <Tabs label="Cases" tabs={tabs} selected={verdict} onSelect={(key) => change({ verdict: key })}>
      {stored < cases && (
        <p className="muted">
          {count(cases - stored, 'case is', 'cases are')} not shown: a case goes when its mission is erased or expires.
        </p>
      )}
      <PagedList
        query={query}
        what="cases"
        className="records card"
        empty={<Empty title="None is left">Their missions are gone.</Empty>}
      >
        {(result) => <Comparison key={result.place} of={result} open={result.place === 0 && verdict !== 'same'} />}
      </PagedList>
    </Tabs>
  );
}

function Totals({ of: { baseline, candidate, checks, repeat, spent, liveReads } }: { of: Evaluation }) {
  const row = (name: string, cell: (side: Evaluation['candidate']) => string | undefined) => [
    name,
    cell(baseline),
    cell(candidate),
  ];
  const rows = [
    row('Runs passed', share),
    row('Pass rate, with its 95% interval', ({ rate, runs }) => (runs > 0 ? interval(rate) : undefined)),
    ...checks.map((check) => [`Check: ${check.name}`, share(check.baseline), share(check.candidate)]),
    row('Cost of a run', ({ usage }) => (usage?.costUsd ? money(usage.costUsd) : undefined)),
    row('Tokens of a run', ({ usage }) => usage && Math.round(usage.inputTokens + usage.outputTokens).toLocaleString()),
    row('Model time of a run', ({ seconds }) => (seconds === undefined ? undefined : `${seconds.toFixed(1)} s`)),
  ];
  return (
    <Card title="Totals">
      <table>
        <thead>
          <tr>
            {['score', 'baseline', 'candidate'].map((name) => (
              <th key={name} scope="col">
                {capital(name)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([name, before, after]) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              <td>{before ?? 'Not known'}</td>
              <td>{after ?? 'Not known'}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <small>
        {count(repeat, 'run')} of each case, with {count(spent.modelCalls, 'model call')} in all
        {spent.costUsd > 0 && `, for ${money(spent.costUsd)}`}.{' '}
        {liveReads ? 'Reads that a record lacked ran live.' : 'No tool was run.'}
      </small>
    </Card>
  );
}
