import { useQuery } from '@tanstack/react-query';
import { CircleCheck } from 'lucide-react';
import { Link } from 'wouter';
import type { OwnerLoad } from '../../domain/mission/overview.ts';
import { godwit, LIVE_MS, usePaged } from '../connection.ts';
import { reasonOf, titleOf } from '../rules/asking.ts';
import { readsAsStaff } from '../rules/rights.ts';
import { capital, gist, ownerName, plain } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Status } from '../ui/badge.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Page } from '../ui/page.tsx';
import { Empty, Loaded, PagedList } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { useUrlState } from '../ui/url-state.ts';
import { Caps } from './caps.tsx';
import { PERIODS, SpendChart } from './spend.tsx';

const OPEN = ['queued', 'running', 'waiting', 'paused', 'blocked'] as const;

export function OverviewPage() {
  const [address, change] = useUrlState();
  const days = PERIODS.find((period) => period === address('days')) ?? '14';
  const overview = useQuery({
    queryKey: ['overview', days],
    queryFn: () => godwit.overview({ days: Number(days) }),
    placeholderData: (previous) => previous,
    refetchInterval: 5 * LIVE_MS,
  });
  const staff = readsAsStaff(useCaller());
  const about = staff ? 'Where missions stand, and who they wait for.' : 'Of the missions that you may see.';

  return (
    <Page title="Overview" about={about}>
      <Loaded query={overview} what="the overview">
        {({ open, owners, spend }) => (
          <>
            <div className="tiles">
              {OPEN.map((status) => (
                <Link key={status} href={`/missions?status=${status}`} className="card tile">
                  <strong className="figure">{(open[status] ?? 0).toLocaleString('en')}</strong>
                  <Status of={{ status }} />
                </Link>
              ))}
            </div>
            <div className="halves">
              <Owners owners={owners} />
              <Blocked />
            </div>
            {staff && <Caps />}
            <SpendChart spend={spend} days={days} onDays={(period) => change({ days: period })} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

const waitsOf = (filter: Record<string, string>) => `/inbox?${new URLSearchParams({ view: 'all', ...filter })}`;

function Owners({ owners }: { owners: OwnerLoad[] }) {
  const nameOf = useNames();
  return (
    <Card title="Waiting, by owner" aside={<Link href="/inbox?view=all">All open waits</Link>}>
      {owners.length === 0 ? (
        <Empty title="Nobody is being waited for" Icon={CircleCheck}>
          There is nobody to chase.
        </Empty>
      ) : (
        <>
          <table>
            <thead>
              <tr>
                <th>Owner</th>
                <th className="number">Waiting</th>
                <th className="number">Overdue</th>
                <th className="number">Oldest</th>
              </tr>
            </thead>
            <tbody>
              {owners.map(({ owner, waiting, overdue, oldestAt }) => (
                <tr key={owner}>
                  <th scope="row">
                    <Link href={waitsOf({ owner })}>{capital(ownerName(owner, nameOf))}</Link>
                  </th>
                  <td className="number">
                    <Link href={waitsOf({ owner })} className="count">
                      {waiting}
                    </Link>
                  </td>
                  <td className="number">
                    {overdue > 0 ? (
                      <Link
                        href={waitsOf({ owner, overdue: '1' })}
                        className="badge warn count"
                        aria-label={`${overdue} overdue for ${ownerName(owner, nameOf)}`}
                      >
                        {overdue}
                      </Link>
                    ) : (
                      0
                    )}
                  </td>
                  <td className="number muted">
                    <Time at={oldestAt} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
          <small>A wait is overdue once it has needed a reminder or an escalation, or its deadline has passed.</small>
        </>
      )}
    </Card>
  );
}

function Blocked() {
  const nameOf = useNames();
  const blocked = usePaged(['blocked'], (cursor) => godwit.missions.list({ status: 'blocked', limit: 10, cursor }), {
    live: true,
  });
  const empty = (
    <Empty title="No mission is blocked" Icon={CircleCheck}>
      One that needs an operator appears here, with the cause.
    </Empty>
  );
  return (
    <Card title="Blocked missions">
      <PagedList query={blocked} what="blocked missions" className="items flush" empty={empty}>
        {({ id, agent, waits }) => {
          const block = waits.find(({ kind }) => kind === 'blocked');
          return (
            <li key={id}>
              <Link href={`/missions/${id}`} className="item">
                <strong>
                  {plain(agent)}
                  {block && `: ${titleOf(block, nameOf)}`}
                </strong>
                <small className="clamp">{gist(block && reasonOf(block))}</small>
              </Link>
            </li>
          );
        }}
      </PagedList>
    </Card>
  );
}
