import { useQuery } from '@tanstack/react-query';
import { createContext, use } from 'react';
import type { Session } from '../../client/index.ts';
import { godwit, isRefusal, queries, SESSION } from '../connection.ts';
import { forgetNames } from '../ui/names.ts';

type Caller = NonNullable<Session['caller']>;

export const CallerContext = createContext<Caller | undefined>(undefined);

export function useCaller(): Caller {
  const caller = use(CallerContext);
  if (!caller) throw new Error('Nobody is signed in.');
  return caller;
}

export function useSessionQuery() {
  return useQuery({ queryKey: SESSION, queryFn: readSession });
}

// A link with a ticket may be opened in a tab that is at its page already.
addEventListener('hashchange', () => queries.invalidateQueries({ queryKey: SESSION }));

async function readSession(): Promise<Session> {
  const session = (await redeemTicket()) ?? (await godwit.session.get());
  const before = queries.getQueryData<Session>(SESSION)?.caller;
  if (before?.subject !== session.caller?.subject || before?.tenant !== session.caller?.tenant) forgetData();
  return session;
}

/** The link that `npm start` prints. Its ticket leaves the address before anything else is done. */
async function redeemTicket(): Promise<Session | undefined> {
  const ticket = new URLSearchParams(location.hash.slice(1)).get('ticket');
  if (!ticket) return undefined;
  history.replaceState(null, '', location.pathname);
  try {
    return await godwit.session.start({ ticket });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    history.replaceState(null, '', `${location.pathname}?error=ticket`);
    return undefined;
  }
}

/** Takes up a session that was just begun or changed. */
export function enter(session: Session): void {
  forgetData();
  queries.setQueryData(SESSION, session);
}

export async function signOut(): Promise<void> {
  await godwit.session.end();
  location.assign('/portal/sign-in');
}

/** Nothing that one person was shown is kept for the next. */
function forgetData(): void {
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== SESSION[0] });
  forgetNames();
}
