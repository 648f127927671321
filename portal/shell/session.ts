import { useQuery } from '@tanstack/react-query';
import { createContext, use, useState } from 'react';
import type { Session } from '../../client/index.ts';
import { godwit, isRefusal, queries, SESSION } from '../connection.ts';
import { forgetNames } from '../ui/names.ts';

type Caller = NonNullable<Session['caller']>;
/** `ended` if someone was signed in on this page, and nobody now is. */
export type PageSession = Session & { ended?: boolean };

export const CallerContext = createContext<Caller | undefined>(undefined);

export function useCaller(): Caller {
  const caller = use(CallerContext);
  if (!caller) throw new Error('Nobody is signed in.');
  return caller;
}

/** Text that this tab keeps for this person, so that it outlives a reload or a session that ends. */
export function useKeptText(name: string): [string, (text: string) => void] {
  const { tenant, subject } = useCaller();
  const key = JSON.stringify([tenant, subject, name]);
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? '');
  function keep(typed: string) {
    setText(typed);
    if (typed) sessionStorage.setItem(key, typed);
    else sessionStorage.removeItem(key);
  }
  return [text, keep];
}

export function useSessionQuery() {
  return useQuery({ queryKey: SESSION, queryFn: readSession });
}

// A link with a ticket may be opened in a tab that is at its page already, and another window may sign someone else in.
for (const event of ['hashchange', 'focus']) {
  addEventListener(event, () => queries.invalidateQueries({ queryKey: SESSION }, { cancelRefetch: event !== 'focus' }));
}

async function readSession(): Promise<PageSession> {
  const session = (await redeemTicket()) ?? (await godwit.session.get());
  const { caller: before, ended } = queries.getQueryData<PageSession>(SESSION) ?? {};
  if (before?.subject !== session.caller?.subject || before?.tenant !== session.caller?.tenant) forgetData();
  return session.caller ? session : { ...session, ended: ended || Boolean(before) };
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
  sessionStorage.clear();
  location.assign('/portal/sign-in');
}

/** Nothing that one person was shown is kept for the next. */
function forgetData(): void {
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== SESSION[0] });
  forgetNames();
}
