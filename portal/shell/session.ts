import { useQuery } from '@tanstack/react-query';
import { createContext, use, useState } from 'react';
import type { Session } from '../../client/index.ts';
import { godwit, isRefusal, queries, SESSION } from '../connection.ts';
import { forgetNames } from '../ui/names.ts';
import { forgetPlaces } from '../ui/place.ts';

type Caller = NonNullable<Session['caller']>;
/** `ended` is true if this page had a session that has since ended. */
export type PageSession = Session & { ended?: boolean };

export const CallerContext = createContext<Caller | undefined>(undefined);

export function useCaller(): Caller {
  const caller = use(CallerContext);
  if (!caller) throw new Error('Nobody is signed in.');
  return caller;
}

/** Text state in `sessionStorage`, per user, so that it survives a reload or an expired session. */
export function useSessionText(name: string): [string, (text: string) => void] {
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

/** As `useSessionText`, for any JSON value. */
export function useSessionValue<Value>(name: string): [Value | undefined, (value: Value | undefined) => void] {
  const [text, setText] = useSessionText(name);
  return [text ? JSON.parse(text) : undefined, (value) => setText(JSON.stringify(value) ?? '')];
}

export function useSessionQuery() {
  return useQuery({ queryKey: SESSION, queryFn: readSession });
}

// Re-read the session when a ticket link only changes the hash, and on focus: another window may have signed in.
for (const event of ['hashchange', 'focus']) {
  addEventListener(event, () => queries.invalidateQueries({ queryKey: SESSION }, { cancelRefetch: event !== 'focus' }));
}

async function readSession(): Promise<PageSession> {
  const session = (await redeemTicket()) ?? (await godwit.session.get());
  const { caller: before, ended } = queries.getQueryData<PageSession>(SESSION) ?? {};
  if (before?.subject !== session.caller?.subject || before?.tenant !== session.caller?.tenant) forgetData();
  return session.caller ? session : { ...session, ended: ended || Boolean(before) };
}

/** Signs in with the ticket in the link that `npm start` prints. First removes it from the address bar. */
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

/** Switches to a new or changed session. */
export function switchSession(session: Session): void {
  forgetData();
  queries.setQueryData(SESSION, session);
}

export async function signOut(): Promise<void> {
  await godwit.session.end();
  sessionStorage.clear();
  location.assign('/portal/sign-in');
}

/** Clears cached data, so that one user's is not shown to the next. */
function forgetData(): void {
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== SESSION[0] });
  forgetNames();
  forgetPlaces();
}
