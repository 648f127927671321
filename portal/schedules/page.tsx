import { useQuery } from '@tanstack/react-query';
import { CalendarClock } from 'lucide-react';
import { Link } from 'wouter';
import type { Schedule, Tick } from '../../client/index.ts';
import { godwit, LIVE_MS, usePaged } from '../connection.ts';
import { whenOf } from '../rules/schedule.ts';
import { capital, gist, moment, plain, type Tone } from '../rules/words.ts';
import { Badge, Status } from '../ui/badge.tsx';
import { Card, Outside, Page, Pairs } from '../ui/page.tsx';
import { Empty, Loaded, Notice, PagedList } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { ScheduleControls } from './controls.tsx';

const TONES: Record<Tick['outcome'], Tone> = {
  started: 'plain',
  queued: 'info',
  skipped: 'warn',
  missed: 'bad',
  failed: 'bad',
};

const OVERLAP: Record<Schedule['overlap'], string> = {
  skip: 'The new run is skipped',
  queue: 'The new run waits its turn',
  allow: 'The new run starts too',
};

export function SchedulesPage() {
  const schedules = usePaged(['schedules'], (cursor) => godwit.schedules.list({ cursor }), { live: true });
  const empty = (
    <Empty title="No schedules yet" Icon={CalendarClock}>
      Add one under “schedules” in godwit.yaml, and restart the workers.
    </Empty>
  );
  return (
    <Page title="Schedules" about="A schedule starts a mission at set times.">
      <PagedList query={schedules} what="schedules" className="records card" empty={empty}>
        {(schedule) => {
          const { name, agent, nextRuns, lastRuns } = schedule;
          return (
            <li key={name}>
              <div className="row spread">
                <span className="who">
                  <span className="row">
                    <Link href={`/schedules/${name}`}>
                      <strong>{name}</strong>
                    </Link>
                    <State of={schedule} />
                  </span>
                  <small>
                    {plain(agent)} · {whenOf(schedule)}
                  </small>
                </span>
                <ScheduleControls schedule={schedule} />
              </div>
              <Trouble of={schedule} />
              <Pairs
                of={{
                  'Next run': nextRuns[0] && <Time at={nextRuns[0]} />,
                  'Last run': lastRuns[0] ? <Run tick={lastRuns[0]} /> : 'None yet',
                }}
              />
            </li>
          );
        }}
      </PagedList>
    </Page>
  );
}

export function SchedulePage({ name }: { name: string }) {
  const queryFn = () => godwit.schedules.get(name);
  const query = useQuery({ queryKey: ['schedule', name], queryFn, refetchInterval: LIVE_MS });
  const ticks = usePaged(['ticks', name], (cursor) => godwit.schedules.ticks(name, { cursor, limit: 20 }), {
    live: true,
  });
  const { data } = query;
  return (
    <Page
      title={name}
      back={{ href: '/schedules', name: 'Schedules' }}
      badge={data && <State of={data} />}
      about={data && whenOf(data)}
      actions={data && <ScheduleControls schedule={data} />}
    >
      <Loaded query={query} what="the schedule">
        {(schedule) => (
          <div className="stack">
            <Trouble of={schedule} />
            <Card title="Settings" aside={<Outside href={schedule.links.temporal}>Temporal</Outside>}>
              <Pairs
                of={{
                  Starts: `${plain(schedule.agent)}, as ${schedule.requester}`,
                  With: gist(schedule.input),
                  'If a run is still open': OVERLAP[schedule.overlap],
                  'After an outage': `A run starts up to ${schedule.catchUp} late`,
                  'Next runs': schedule.nextRuns.map(moment).join('; '),
                }}
              />
            </Card>
            <Card title="Runs">
              <PagedList query={ticks} what="runs" className="records" empty={<p className="muted">None yet.</p>}>
                {(tick) => (
                  <li key={`${tick.at} ${tick.by}`}>
                    <Run tick={tick} />
                    {tick.reason && <small>{tick.reason}</small>}
                  </li>
                )}
              </PagedList>
            </Card>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function State({ of: { paused, problem } }: { of: Schedule }) {
  if (paused) return <Badge>Paused</Badge>;
  return problem ? <Badge tone="bad">Failing</Badge> : <Badge tone="good">Active</Badge>;
}

function Trouble({ of: { pause, problem } }: { of: Schedule }) {
  return (
    <>
      {pause && (
        <Notice tone="info">
          Paused by {pause.by}, <Time at={pause.at} />
          {pause.reason ? `: ${pause.reason}` : '.'}
        </Notice>
      )}
      {problem && <Notice tone="bad">{problem}</Notice>}
    </>
  );
}

function Run({ tick: { at, by, outcome, missionId, status } }: { tick: Tick }) {
  return (
    <span className="row">
      {status ? <Status of={{ status }} /> : <Badge tone={TONES[outcome]}>{capital(outcome)}</Badge>}
      {missionId ? <Link href={`/missions/${missionId}`}>{moment(at)}</Link> : moment(at)}
      {by && <span className="muted">run by {by}</span>}
    </span>
  );
}
