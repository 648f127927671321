import { Plus, Route, SearchX } from 'lucide-react';
import { Link } from 'wouter';
import type { Mission, MissionStatus } from '../../client/index.ts';
import { godwit, useAgents, usePaged } from '../connection.ts';
import { answerOf } from '../rules/answer.ts';
import { snippetOf } from '../rules/passage.ts';
import { describeStatus, STATUS_TONES, subjectOf } from '../rules/standing.ts';
import { capital, plain } from '../rules/words.ts';
import { Status } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { Search, Select } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Page } from '../ui/page.tsx';
import { usePlace } from '../ui/place.ts';
import { Empty, PagedList } from '../ui/states.tsx';
import { Time, useNow } from '../ui/time.tsx';
import { useUrlState } from '../ui/url-state.ts';

const UNFILTERED = { status: '', agent: '', label: '', threadId: '', parentId: '' };

export function MissionsPage() {
  const [address, change] = useUrlState();
  const [agent, label] = [address('agent'), address('label')];
  const filter = {
    status: address('status') as MissionStatus | undefined,
    agent,
    label: label?.includes(':') ? label.trim() : undefined,
    threadId: address('threadId'),
    parentId: address('parentId'),
  };
  const filtered = Object.keys(UNFILTERED).some(address);
  const missions = usePaged(['missions', filter], (cursor) => godwit.missions.list({ ...filter, limit: 30, cursor }), {
    live: true,
  });
  usePlace('/missions');
  const agents = new Set([...(useAgents().data?.map(({ name }) => name) ?? []), ...(agent ? [agent] : [])]);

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
      <search className="filters">
        <Select
          label="Status"
          options={[['', 'Any'], ...Object.keys(STATUS_TONES).map((key): [string, string] => [key, capital(key)])]}
          value={filter.status ?? ''}
          onChange={(status) => change({ status })}
        />
        <Select
          label="Agent"
          options={[['', 'Any'], ...Array.from(agents, (name): [string, string] => [name, plain(name)])]}
          value={agent ?? ''}
          onChange={(name) => change({ agent: name })}
        />
        <Search
          label="Label"
          placeholder="key:value"
          value={label ?? ''}
          onChange={(text) => change({ label: text })}
        />
        {filtered && (
          <Button look="quiet" onPress={() => change(UNFILTERED)}>
            Clear filters
          </Button>
        )}
      </search>
      {label && !filter.label && <p className="muted">Write the label as key:value, such as team:payments.</p>}
      {filter.threadId && <p className="muted">Only the missions of one thread are shown.</p>}
      {filter.parentId && <p className="muted">Only the children of one mission are shown.</p>}
      <PagedList query={missions} what="missions" className="items card" empty={empty}>
        {(mission) => <MissionItem key={mission.id} mission={mission} />}
      </PagedList>
    </Page>
  );
}

function MissionItem({ mission }: { mission: Mission }) {
  const nameOf = useNames();
  const now = useNow();
  const { id, agent, requester, createdAt } = mission;
  return (
    <li>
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
