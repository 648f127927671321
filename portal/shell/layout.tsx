import { useQuery } from '@tanstack/react-query';
import {
  BookOpen,
  CalendarClock,
  ChartColumn,
  FlaskConical,
  Inbox,
  KeyRound,
  MessageCircle,
  MessagesSquare,
  Route,
  ScrollText,
  Users,
  Webhook,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { Session } from '../../client/index.ts';
import { godwit } from '../connection.ts';
import icon from '../icon.svg';
import { useInbox } from '../inbox/queries.ts';
import { awaits, homeOf, isStaff, readsAsAdmin, readsAsStaff } from '../rules/rights.ts';
import { Announcement } from '../ui/announcement.tsx';
import { Notice } from '../ui/states.tsx';
import { Account } from './account.tsx';
import { ErrorBoundary } from './error-boundary.tsx';
import { useCaller } from './session.ts';

const PAGES = [
  { href: '/ask', name: 'Ask', Icon: MessageCircle },
  { href: '/inbox', name: 'Inbox', Icon: Inbox },
  { href: '/missions', name: 'Missions', Icon: Route },
  { href: '/overview', name: 'Overview', Icon: ChartColumn },
  { href: '/schedules', name: 'Schedules', Icon: CalendarClock, shownTo: readsAsStaff },
  { href: '/triggers', name: 'Triggers', Icon: Webhook, shownTo: readsAsStaff },
  { href: '/channels', name: 'Channels', Icon: MessagesSquare, shownTo: readsAsStaff },
  { href: '/evaluations', name: 'Evaluations', Icon: FlaskConical, shownTo: readsAsStaff },
  { href: '/documents', name: 'Documents', Icon: BookOpen },
  { href: '/directory', name: 'Directory', Icon: Users },
  { href: '/keys', name: 'Keys', Icon: KeyRound, shownTo: readsAsAdmin },
  { href: '/audit', name: 'Audit', Icon: ScrollText, shownTo: readsAsAdmin },
];
const WORKER_CHECK_MS = 15_000;

export function Layout({ session, children }: { session: Session; children: ReactNode }) {
  const caller = useCaller();
  const [path] = useLocation();
  const inbox = useInbox('mine');
  const mine = inbox.data?.filter((wait) => awaits(caller, wait)).length;

  return (
    <div className="layout">
      <a className="skip button" href="#main">
        Skip to the page
      </a>
      <header className="side">
        <Link href={homeOf(caller)} className="brand">
          <img src={icon} alt="" width={28} height={28} />
          Godwit
        </Link>
        <nav aria-label="Pages">
          {PAGES.filter(({ shownTo }) => shownTo?.(caller) ?? true).map(({ href, name, Icon }) => (
            <Link key={href} href={href} aria-current={path.startsWith(href) ? 'page' : undefined}>
              <Icon />
              {name}
              {href === '/inbox' && Boolean(mine) && (
                <span className="tally">
                  {mine}
                  {inbox.hasNextPage && '+'}
                </span>
              )}
            </Link>
          ))}
        </nav>
        <Account session={session} />
      </header>
      <main id="main" tabIndex={-1}>
        <WorkerWarning />
        <ErrorBoundary path={path}>{children}</ErrorBoundary>
        <Announcement />
      </main>
    </div>
  );
}

function WorkerWarning() {
  const staff = isStaff(useCaller());
  const { data } = useQuery({ queryKey: ['workers'], queryFn: godwit.workers, refetchInterval: WORKER_CHECK_MS });
  if (!data || data.status === 'polling') return null;
  const [cause, cure] =
    data.status === 'none'
      ? ['No worker is polling.', 'Start one with “godwit worker”.']
      : ['Temporal is out of reach.', 'Check that it runs at TEMPORAL_ADDRESS.'];
  return (
    <div className="banner">
      <Notice tone="warn">
        <strong>{cause}</strong> Requests and decisions are kept, but no mission moves.{' '}
        {staff ? cure : 'If this lasts, tell an operator.'}
      </Notice>
    </div>
  );
}
