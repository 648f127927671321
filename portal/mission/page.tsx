import { useQuery } from '@tanstack/react-query';
import { Hourglass } from 'lucide-react';
import { useMemo } from 'react';
import { Link } from 'wouter';
import type { Mission } from '../../client/index.ts';
import { godwit, LIVE_MS } from '../connection.ts';
import { awaits, hasEnded } from '../rules/rights.ts';
import { describeStatus, standingOf, subjectOf } from '../rules/standing.ts';
import { typedIn } from '../rules/story.ts';
import { rowsOf } from '../rules/waterfall.ts';
import { plain } from '../rules/words.ts';
import { SampleNext } from '../shell/sample.tsx';
import { useCaller } from '../shell/session.ts';
import { Status } from '../ui/badge.tsx';
import { Markdown, TypedContext } from '../ui/markdown.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Page } from '../ui/page.tsx';
import { Loaded, Loading, Notice } from '../ui/states.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { useNow } from '../ui/time.tsx';
import { useUrlState } from '../ui/url-state.ts';
import { Value } from '../ui/value.tsx';
import { Answer, Undoing } from './answer.tsx';
import { About, Forks, Plan, Spend } from './aside.tsx';
import { Checkpoints } from './checkpoints.tsx';
import { Controls } from './controls.tsx';
import { Missing } from './erasure.tsx';
import { Facts } from './facts.tsx';
import { MissionFiles } from './files.tsx';
import { type Ledger, useLedger } from './ledger.ts';
import { Messages } from './messages.tsx';
import { ForDevelopers } from './step.tsx';
import { Timeline } from './timeline.tsx';

const BACK = { href: '/missions', name: 'Missions' };
/** The kind of entry that says who brought a mission to this status, and why. */
const CAUSES: Partial<Record<Mission['status'], string>> = { paused: 'pause', cancelled: 'cancel' };
const TABS = { timeline: 'Timeline', facts: 'Facts', checkpoints: 'Checkpoints', messages: 'Messages', input: 'Input' };

export function MissionPage({ id }: { id: string }) {
  const ledger = useLedger(id);
  const mission = useQuery({
    queryKey: ['mission', id],
    queryFn: () => godwit.missions.get(id),
    // Poll as well: its children's spend and decisions add no entry to its own ledger.
    refetchInterval: ({ state }) => state.data && !hasEnded(state.data) && 2 * LIVE_MS,
  });
  const typed = useMemo(() => typedIn(ledger.entries), [ledger.entries]);
  return (
    <Loaded query={mission} what="the mission" missing={<Missing id={id} />}>
      {(loaded) => (
        <TypedContext value={typed}>
          <MissionView mission={loaded} ledger={ledger} />
        </TypedContext>
      )}
    </Loaded>
  );
}

function MissionView({ mission, ledger: { entries, writing } }: { mission: Mission; ledger: Ledger }) {
  const [caller, nameOf, now] = [useCaller(), useNames(), useNow()];
  const [address, change] = useUrlState();
  const tab = Object.keys(TABS).find((key) => key === address('tab')) ?? 'timeline';
  const { id, status, waits } = mission;
  const { data: calls } = useQuery({
    queryKey: ['calls', id],
    queryFn: () => godwit.missions.calls(id),
    enabled: status === 'running',
    refetchInterval: LIVE_MS,
  });
  const inFlight = status === 'running' ? calls?.items : undefined;
  const queued = useMemo(() => mission.queued?.filter(({ missionId }) => missionId === id), [mission.queued, id]);
  const rows = useMemo(() => rowsOf(entries, nameOf, inFlight, queued), [entries, nameOf, inFlight, queued]);
  const mine = waits.find((wait) => awaits(caller, wait));
  const wait = mine ?? waits.find(({ kind }) => kind === 'blocked') ?? waits[0];

  const cause = mission.refusal ? 'wait.decided' : mission.cancelling ? 'cancel' : CAUSES[status];
  const deed = mission.refusal !== 'expired' && rows.findLast((row) => row.deed && row.entries[0]?.kind === cause);

  return (
    <Page
      title={plain(mission.agent)}
      about={subjectOf(mission, 240)}
      badge={<Status of={mission} />}
      back={BACK}
      actions={<Controls mission={mission} />}
    >
      <Notice
        tone={standingOf(mission).tone}
        Icon={status === 'waiting' ? Hourglass : undefined}
        action={
          wait && (
            <Link href={`/inbox/${wait.id}`} className={mine ? 'button primary' : 'button'}>
              {mine ? 'Decide' : 'See the wait'}
            </Link>
          )
        }
      >
        <strong>{describeStatus(mission, nameOf, now, rows)}</strong>
        {deed && <p>{deed.label}</p>}
      </Notice>
      {wait && <SampleNext wait={wait} />}
      <div className="columns">
        <div className="stack roomy">
          {writing.map(([step, text]) => (
            <Card key={step} title="The model is writing">
              <Markdown text={text} />
            </Card>
          ))}
          {status === 'completed' && <Answer result={mission.result} />}
          {mission.error?.stack && <ForDevelopers error={mission.error} />}
          {mission.compensation && <Undoing report={mission.compensation} />}
          <div className="card">
            <Tabs label="About the mission" tabs={TABS} selected={tab} onSelect={(key) => change({ tab: key })}>
              {entries.length === 0 ? (
                <Loading what="the ledger" />
              ) : (
                <>
                  {tab === 'timeline' && <Timeline mission={mission} rows={rows} />}
                  {tab === 'facts' && <Facts mission={mission} />}
                  {tab === 'checkpoints' && <Checkpoints mission={mission} entries={entries} />}
                  {tab === 'messages' && <Messages mission={mission} />}
                  {tab === 'input' && <Value of={mission.input} />}
                </>
              )}
            </Tabs>
          </div>
        </div>
        <div className="stack roomy">
          <Plan entries={entries} />
          <MissionFiles mission={mission} />
          <Forks mission={mission} />
          <Spend mission={mission} />
          <About mission={mission} hasChildren={rows.some(({ lane }) => lane === 'child')} />
        </div>
      </div>
    </Page>
  );
}
