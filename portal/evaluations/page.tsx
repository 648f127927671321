import { FlaskConical } from 'lucide-react';
import { Link } from 'wouter';
import type { Evaluation } from '../../client/index.ts';
import { godwit, usePaged } from '../connection.ts';
import { count } from '../rules/words.ts';
import { Badge } from '../ui/badge.tsx';
import { useNames } from '../ui/names.ts';
import { Page } from '../ui/page.tsx';
import { Empty, PagedList } from '../ui/states.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { Time } from '../ui/time.tsx';
import { useUrlState } from '../ui/url-state.ts';
import { SavedCases } from './cases.tsx';

export function Standing({ of: { ok, verdicts } }: { of: Evaluation }) {
  if (!ok) return <Badge tone="bad">{verdicts.worse > 0 ? `${verdicts.worse} worse` : 'Failed'}</Badge>;
  return <Badge tone="good">Passed</Badge>;
}

export function EvaluationsPage() {
  const [read, change] = useUrlState();
  const tab = read('tab') === 'cases' ? 'cases' : 'reports';
  return (
    <Page title="Evaluations" about="Changes that were tried on recorded missions, with no effect on the world.">
      <Tabs
        label="Evaluations"
        tabs={{ reports: 'Reports', cases: 'Saved cases' }}
        selected={tab}
        onSelect={(key) => change({ tab: key === 'cases' ? key : undefined })}
      >
        {tab === 'cases' ? <SavedCases /> : <Reports />}
      </Tabs>
    </Page>
  );
}

function Reports() {
  const nameOf = useNames();
  const query = usePaged(['evaluations'], (cursor) => godwit.evaluations.list({ cursor, limit: 30 }), { live: true });
  const empty = (
    <Empty title="No evaluations in the last 90 days" Icon={FlaskConical}>
      Run <code>godwit eval --agent NAME</code> in your project's folder, and its report appears here.
    </Empty>
  );
  return (
    <PagedList query={query} what="evaluations" className="items card" empty={empty}>
      {(each) => (
        <li key={each.id}>
          <Link href={`/evaluations/${each.id}`} className="item mission-item">
            <Standing of={each} />
            <span className="what">
              <strong className="one-line">{each.candidate.label}</strong>
              <small className="one-line">
                {count(each.cases, 'case')}, against {each.baseline.label}
              </small>
            </span>
            <small className="when">
              <span className="one-line">{nameOf(each.by)}</span>
              <Time at={each.createdAt} />
            </small>
          </Link>
        </li>
      )}
    </PagedList>
  );
}
