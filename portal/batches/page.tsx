import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Layers } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import type { Batch, BatchSummary } from '../../client/index.ts';
import { godwit, useAction, usePaged } from '../connection.ts';
import { describeFilter } from '../rules/mission-filter.ts';
import { capital, count, moment } from '../rules/words.ts';
import { Badge, Bar } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Page, Pairs } from '../ui/page.tsx';
import { ActionNote, Empty, Loaded, More, PagedList } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';

const POLL_MS = 1000;
const FAILURES_AT_ONCE = 100;

const titleOf = ({ action, matched }: BatchSummary) => `${capital(action)} ${count(matched, 'mission')}`;

function progressOf({ done, unchanged, failed, remaining, status }: BatchSummary): string {
  const others = Object.entries({ unchanged, failed, [status === 'stopped' ? 'left alone' : 'to go']: remaining });
  return [`${done} done`, ...others.flatMap(([name, many]) => (many > 0 ? `${many} ${name}` : []))].join(', ');
}

function Standing({ of: { status, failed } }: { of: BatchSummary }) {
  if (status === 'completed')
    return failed > 0 ? <Badge tone="warn">Failures</Badge> : <Badge tone="good">Completed</Badge>;
  return <Badge tone={status === 'running' ? 'info' : 'plain'}>{capital(status)}</Badge>;
}

export function BatchesPage() {
  const nameOf = useNames();
  const batches = usePaged(['batches'], (cursor) => godwit.batches.list({ cursor, limit: 30 }), { live: true });
  const empty = (
    <Empty title="No batches yet" Icon={Layers}>
      Select missions in <Link href="/missions">the list</Link>, and act on them.
    </Empty>
  );
  return (
    <Page
      title="Batches"
      about="Actions on many missions at once, of the last 30 days."
      back={{ href: '/missions', name: 'Missions' }}
    >
      <PagedList query={batches} what="batches" className="items card" empty={empty}>
        {(batch) => (
          <li key={batch.id}>
            <Link href={`/missions/batches/${batch.id}`} className="item mission-item">
              <Standing of={batch} />
              <span className="what">
                <span className="one-line">
                  <strong>{titleOf(batch)}</strong> {batch.reason}
                </span>
                <small>{progressOf(batch)}</small>
              </span>
              <small className="when">
                <span className="one-line">{nameOf(batch.by)}</span>
                <Time at={batch.createdAt} />
              </small>
            </Link>
          </li>
        )}
      </PagedList>
    </Page>
  );
}

export function BatchPage({ id }: { id: string }) {
  const [failures, setFailures] = useState(FAILURES_AT_ONCE);
  const query = useQuery({
    queryKey: ['batch', id, failures],
    queryFn: () => godwit.batches.get(id, { failures }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => state.data?.status === 'running' && POLL_MS,
  });
  const stop = useAction(() => godwit.batches.stop(id));
  const batch = query.data;
  const stopButton = batch?.status === 'running' && (
    <Button isPending={stop.isPending} onPress={() => stop.mutate()}>
      Stop
    </Button>
  );
  const paging = {
    hasNextPage: batch?.failures.length === failures && batch.failed > failures,
    isFetchingNextPage: query.isPlaceholderData,
    fetchNextPage: () => setFailures(failures + FAILURES_AT_ONCE),
  };
  return (
    <Page
      title={batch ? titleOf(batch) : 'Batch'}
      badge={batch && <Standing of={batch} />}
      back={{ href: '/missions/batches', name: 'Batches' }}
      actions={stopButton}
    >
      <ActionNote of={stop} />
      <Loaded query={query} what="the batch">
        {(loaded) => <Details batch={loaded} />}
      </Loaded>
      <More of={paging} />
    </Page>
  );
}

function Details({ batch }: { batch: Batch }) {
  const nameOf = useNames();
  const { matched, remaining, failures, filter, stoppedBy, endedAt } = batch;
  return (
    <>
      <Card title="Progress">
        <p role="status">{progressOf(batch)}</p>
        <Bar share={matched > 0 ? 1 - remaining / matched : 1} tone={batch.failed > 0 ? 'warn' : 'info'} />
        <Pairs
          of={{
            Reason: <span className="text">{batch.reason}</span>,
            Filter: filter && describeFilter(filter, nameOf).join(' · '),
            'To version': batch.version,
            Also:
              (batch.abort && 'Interrupts the calls in flight') ||
              (batch.restart && 'Begins the step in progress again'),
            Pace: `${batch.perSecond} a second`,
            Started: `${moment(batch.createdAt)}, by ${nameOf(batch.by)}`,
            Ended: endedAt && moment(endedAt) + (stoppedBy ? `, stopped by ${nameOf(stoppedBy)}` : ''),
          }}
        />
      </Card>
      {failures.length > 0 && (
        <Card title="Failures">
          <ul className="records">
            {failures.map(({ missionId, message }) => (
              <li key={missionId}>
                <Link href={`/missions/${missionId}`}>
                  <code className="id">{missionId}</code>
                </Link>
                <span className="text">{message}</span>
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}
