import { skipToken, useQuery } from '@tanstack/react-query';
import { CircleCheck, CircleSlash, Hourglass, MessageCircleQuestion } from 'lucide-react';
import { useEffect } from 'react';
import { Link } from 'wouter';
import type { Wait } from '../../client/index.ts';
import { Decide } from '../inbox/decide.tsx';
import { Caveats, Subject } from '../inbox/wait.tsx';
import { describeOutcome, isOpen, OUTCOME_TONES, summaryOf, titleOf } from '../rules/asking.ts';
import { askPath, describeAwaited } from '../rules/conversation.ts';
import { approvers, awaits, isBarred, owns } from '../rules/rights.ts';
import { listed, visible } from '../rules/words.ts';
import { SampleNext } from '../shell/sample.tsx';
import { useCaller } from '../shell/session.ts';
import { useNames } from '../ui/names.ts';
import { useNow } from '../ui/time.tsx';
import { focusComposer } from './composer.tsx';

/** A wait in its conversation. The reader's own is settled in place, and anyone else's shows as work in progress. */
export function WaitItem({ wait: polled, threadId }: { wait: Wait; threadId: string }) {
  const [caller, now] = [useCaller(), useNow()];
  // The reply to a decision is newer than the last poll.
  const decided = useQuery<Wait>({ queryKey: ['wait', polled.id], queryFn: skipToken }).data;
  const wait = decided?.settledAt ? decided : polled;
  const open = isOpen(wait, now);
  const decides = owns(caller, wait) && !isBarred(caller, wait) && wait.kind !== 'message';

  // The button that was pressed has gone, and the focus with it.
  const justSettled = wait !== polled && !polled.settledAt;
  useEffect(() => {
    if (justSettled) focusComposer();
  }, [justSettled]);

  return (
    <li className={polled.settledAt ? 'settled' : 'awaited'}>
      {open ? (
        <Open wait={wait} yours={awaits(caller, wait)} />
      ) : (
        (wait.kind === 'approval' || !polled.settledAt || wait.status === 'expired') && <Closed wait={wait} />
      )}
      {decides && <Decide wait={wait} open={open} inPlace />}
      {open && <SampleNext wait={wait} back={askPath(threadId)} />}
    </li>
  );
}

function Open({ wait, yours }: { wait: Wait; yours: boolean }) {
  const nameOf = useNames();
  const { who, until } = describeAwaited({ ...wait, yours }, nameOf);
  const [title, summary, approved] = [titleOf(wait, nameOf), summaryOf(wait, nameOf), approvers(wait)];
  // A long reason is its own title, cut short.
  const whole = summary && title.endsWith('…');
  return (
    <>
      <p className={`state ${yours ? 'info' : wait.kind === 'blocked' ? 'bad' : 'warn'}`}>
        {yours ? <MessageCircleQuestion /> : <Hourglass />}
        <span>
          <strong>{who}</strong> {until && <span className="muted until">{until}</span>}
        </span>
      </p>
      <div className="stack tight">
        {yours && whole ? <p className="text">{visible(summary)}</p> : <p>{title}</p>}
        {yours && !whole && summary && <p className="text muted">{visible(summary)}</p>}
        {approved.length > 0 && <small>Approved so far by {listed(approved.map(nameOf))}.</small>}
        {!yours && wait.kind !== 'time' && (
          <small>
            <Link href={`/inbox/${wait.id}`}>See what was asked</Link>
          </small>
        )}
      </div>
      {yours && <Caveats wait={wait} />}
      {yours && <Subject wait={wait} />}
    </>
  );
}

function Closed({ wait }: { wait: Wait }) {
  const nameOf = useNames();
  const tone = OUTCOME_TONES[wait.status === 'open' ? 'expired' : wait.status];
  const reason = wait.status === 'rejected' && wait.decisions.at(-1)?.comment;
  return (
    <>
      <p className={`state ${tone}`}>
        {tone === 'good' ? <CircleCheck /> : <CircleSlash />}
        <span>
          <strong>{describeOutcome(wait, nameOf)}</strong> <span className="muted">{titleOf(wait, nameOf)}</span>
        </span>
      </p>
      {reason && <blockquote className="text">{visible(reason)}</blockquote>}
    </>
  );
}
