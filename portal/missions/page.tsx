import { Plus, Route, SearchX } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link, useSearchParams } from 'wouter';
import type { Mission } from '../../client/index.ts';
import { godwit, usePaged } from '../connection.ts';
import { answerOf } from '../rules/answer.ts';
import { readFilter } from '../rules/mission-filter.ts';
import { snippetOf } from '../rules/passage.ts';
import { isStaff } from '../rules/rights.ts';
import { describeStatus, subjectOf } from '../rules/standing.ts';
import { plain } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Status } from '../ui/badge.tsx';
import { Check } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Page } from '../ui/page.tsx';
import { usePlace } from '../ui/place.ts';
import { Empty, Notice, PagedList } from '../ui/states.tsx';
import { Time, useNow } from '../ui/time.tsx';
import { Filters } from './filters.tsx';
import { type Selection, SelectionBar, useSelection } from './selection.tsx';

export function MissionsPage() {
  const staff = isStaff(useCaller());
  const { filter, unfinished } = readFilter(useSearchParams()[0]);
  const filtered = Object.values(filter).some(Boolean);
  const [incomplete, setIncomplete] = useState(false);
  async function list(cursor?: string) {
    const page = await godwit.missions.list({ ...filter, limit: 30, cursor });
    setIncomplete(Boolean(page.incomplete));
    return page;
  }
  const missions = usePaged(['missions', filter], list, { live: true });
  const selection = useSelection(filter, missions.data ?? []);
  usePlace('/missions');

  const start = (
    <Link href="/missions/new" className="button primary">
      <Plus />
      Start a mission
    </Link>
  );
  const empty = filtered ? (
    <Empty title="No mission fits these filters" Icon={SearchX}>
      Clear the filters to see all of them.
    </Empty>
  ) : (
    <Empty title="No missions yet" Icon={Route}>
      <Link href="/missions/new">Start one</Link>, and follow it here.
    </Empty>
  );
  return (
    <Page title="Missions" about="What the agents are doing and have done, newest first." actions={start}>
      <Filters />
      {unfinished && <p className="muted">{unfinished}</p>}
      {filter.threadId && <p className="muted">Only the missions of one thread are shown.</p>}
      {filter.parentId && <p className="muted">Only the children of one mission are shown.</p>}
      {filter.copyOf && <p className="muted">Only the copies of one mission are shown.</p>}
      {incomplete && <Notice tone="warn">Older missions are still being indexed, so these words may miss some.</Notice>}
      {staff && <SelectionBar selection={selection} filter={filter} narrows={filtered && !unfinished} />}
      <PagedList query={missions} what="missions" className="items card" empty={empty}>
        {(mission) => (
          <MissionItem key={mission.id} mission={mission}>
            {staff && <Tick mission={mission} selection={selection} />}
          </MissionItem>
        )}
      </PagedList>
    </Page>
  );
}

/** A mission that has ended cannot be acted on, and only keeps the column's width. */
function Tick({ mission, selection }: { mission: Mission; selection: Selection }) {
  const { id, agent } = mission;
  if (!selection.open.includes(id)) return <span className="check" />;
  return (
    <Check checked={selection.ids.includes(id)} onChange={(on) => selection.tick(id, on)}>
      <span className="unseen">
        Select {plain(agent)} {subjectOf(mission)}
      </span>
    </Check>
  );
}

function MissionItem({ mission, children }: { mission: Mission; children: ReactNode }) {
  const nameOf = useNames();
  const now = useNow();
  const { id, agent, requester, createdAt } = mission;
  return (
    <li className="mission-row">
      {children}
      <Link href={`/missions/${id}`} className="item mission-item">
        <Status of={mission} />
        <span className="what">
          <span className="one-line">
            <strong>{plain(agent)}</strong> {mission.key && <code>{mission.key}</code>} {subjectOf(mission)}
          </span>
          <small className="clamp">
            {snippetOf(answerOf(mission.result).text ?? '') || describeStatus(mission, nameOf, now)}
          </small>
        </span>
        <small className="when">
          <span className="one-line">{nameOf(requester)}</span>
          <Time at={createdAt} />
        </small>
      </Link>
    </li>
  );
}
