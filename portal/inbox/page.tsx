import { useQuery } from '@tanstack/react-query';
import { CircleCheck, MousePointerClick, UserRoundCheck } from 'lucide-react';
import { Link, useSearch } from 'wouter';
import type { Wait } from '../../client/index.ts';
import { godwit } from '../connection.ts';
import { DelegationNotice } from '../delegations/page.tsx';
import { summaryOf, titleOf, urgencyOf } from '../rules/asking.ts';
import { approvers, awaits } from '../rules/rights.ts';
import { capital, moment, neededNames, ownerName } from '../rules/words.ts';
import { useCaller, useSessionQuery } from '../shell/session.ts';
import { Badge, Outcome } from '../ui/badge.tsx';
import { Check, Select } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Back, Page } from '../ui/page.tsx';
import { usePlace } from '../ui/place.ts';
import { Empty, Loaded, More } from '../ui/states.tsx';
import { Tabs } from '../ui/tabs.tsx';
import { useNow } from '../ui/time.tsx';
import { useUrlState } from '../ui/url-state.ts';
import { useInbox, VIEWS, type View } from './queries.ts';
import { WaitView } from './wait.tsx';

const NOTHING: Record<View, [string, string]> = {
  mine: ['Nothing is waiting for you', 'When an agent needs your approval or an answer, it appears here.'],
  all: ['No mission is waiting', 'The open waits of every mission that you may see appear here.'],
  past: [
    'Nothing has been settled yet',
    'What was asked of you appears here once it is settled, or you have passed it on.',
  ],
};
const NO_MATCH: [string, string] = [
  'No wait fits these filters',
  'Choose another owner, or include those that are not overdue.',
];

/** On a phone, either the list or the open wait is shown. */
export function InboxPage({ id }: { id?: string }) {
  const caller = useCaller();
  const sample = Boolean(useSessionQuery().data?.samplePeople?.length);
  const [address, change] = useUrlState();
  const view = (Object.keys(VIEWS).find((key) => key === address('view')) ?? 'mine') as View;
  const query = useSearch();
  const search = query && `?${query}`;
  const filter = view === 'all' ? { owner: address('owner'), overdue: Boolean(address('overdue')) || undefined } : {};
  const inbox = useInbox(view, filter);
  const waits = inbox.data?.filter((wait) => view !== 'mine' || awaits(caller, wait));
  const [nothing, hint] = filter.owner || filter.overdue ? NO_MATCH : NOTHING[view];
  usePlace('/inbox', !id);
  const next = view === 'mine' ? waits?.find((wait) => wait.id !== id) : undefined;

  return (
    <Page
      title="Inbox"
      about="What agents are waiting on, most urgent first."
      className={id && 'has-detail'}
      actions={
        <Link className="button" href="/delegations">
          <UserRoundCheck />
          Delegate
        </Link>
      }
    >
      <DelegationNotice />
      <div className="split">
        <div className="master">
          <Tabs
            label="Waits"
            tabs={VIEWS}
            selected={view}
            onSelect={(key) => change({ view: key === 'mine' ? '' : key, owner: '', overdue: '' })}
          >
            {view === 'all' && <Filters {...filter} onChange={change} />}
            <Loaded query={{ ...inbox, data: waits }} what="the inbox">
              {(items) =>
                items.length === 0 && !inbox.hasNextPage ? (
                  <Empty title={nothing} Icon={CircleCheck}>
                    {hint}
                    {sample && view === 'mine' && (
                      <>
                        {' '}
                        To try it, <Link href="/missions/new?agent=site-transfer">ask for a site transfer</Link>.
                      </>
                    )}
                  </Empty>
                ) : (
                  <ul className="items card">
                    {items.map((wait) => (
                      <WaitItem key={wait.id} wait={wait} search={search} current={wait.id === id} />
                    ))}
                  </ul>
                )
              }
            </Loaded>
            <More of={inbox} />
          </Tabs>
        </div>
        <div className="detail">
          {id ? (
            <>
              <Back href={`/inbox${search}`} name="Inbox" />
              <WaitView key={id} id={id} next={next} />
            </>
          ) : (
            Boolean(waits?.length) && (
              <Empty title="Choose one to read it" Icon={MousePointerClick}>
                You will see what is asked and why, before you decide anything.
              </Empty>
            )
          )}
        </div>
      </div>
    </Page>
  );
}

interface FilterProps {
  owner?: string;
  overdue?: boolean;
  onChange(changes: Record<string, string>): void;
}

function Filters({ owner = '', overdue = false, onChange }: FilterProps) {
  const nameOf = useNames();
  const { data } = useQuery({ queryKey: ['overview', '1'], queryFn: () => godwit.overview({ days: 1 }) });
  const owners = new Set(['', ...(data?.owners.map((each) => each.owner) ?? []), owner]);
  return (
    <search className="filters">
      <Select
        label="Owner"
        options={Array.from(owners, (each) => [each, each ? capital(ownerName(each, nameOf)) : 'Anyone'])}
        value={owner}
        onChange={(chosen) => onChange({ owner: chosen })}
      />
      <Check checked={overdue} onChange={(on) => onChange({ overdue: on ? '1' : '' })}>
        Only overdue
      </Check>
    </search>
  );
}

function WaitItem({ wait, search, current }: { wait: Wait; search: string; current: boolean }) {
  const nameOf = useNames();
  const urgency = urgencyOf(wait, useNow());
  const { status, requester, owners, settledAt, quorum = 1, you } = wait;
  const about = [
    requester && `From ${nameOf(requester)}`,
    owners.length > 0 && `For ${neededNames(wait, nameOf)}`,
    you?.standsInFor[0] && 'Delegated to you',
    status === 'open' && quorum > 1 && `${approvers(wait).length} of ${quorum} approvals`,
    settledAt && moment(settledAt),
  ];
  return (
    <li>
      <Link href={`/inbox/${wait.id}${search}`} className="item" aria-current={current || undefined}>
        <span className="row spread top">
          <strong>{titleOf(wait, nameOf)}</strong>
          {status === 'open' ? <Badge tone={urgency.tone}>{urgency.text}</Badge> : <Outcome of={status} />}
        </span>
        {wait.originalInput === undefined && <span className="clamp">{summaryOf(wait, nameOf)}</span>}
        <small>{about.filter(Boolean).join(' · ')}</small>
      </Link>
    </li>
  );
}
