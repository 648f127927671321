import { useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { Link } from 'wouter';
import type { Wait } from '../../client/index.ts';
import type { EarlierApproval } from '../../domain/waits/wait.ts';
import { godwit } from '../connection.ts';
import { Preview } from '../files/preview.tsx';
import {
  describeOutcome,
  ifNobodyAnswers,
  isOpen,
  OUTCOME_TONES,
  summaryOf,
  titleOf,
  urgencyOf,
} from '../rules/asking.ts';
import { differences } from '../rules/difference.ts';
import { filesIn, previewOf } from '../rules/files.ts';
import { approvers } from '../rules/rights.ts';
import { forWhom, historyOf } from '../rules/story.ts';
import { capital, moment, ownerNames, plain, uncapital, visible } from '../rules/words.ts';
import { SampleNext, SampleReturn } from '../shell/sample.tsx';
import { Badge, Bar } from '../ui/badge.tsx';
import { DeedItem } from '../ui/deeds.tsx';
import { useNames } from '../ui/names.ts';
import { Pairs, useFocus } from '../ui/page.tsx';
import { Empty, Loaded, Notice } from '../ui/states.tsx';
import { Time, useNow } from '../ui/time.tsx';
import { Changes, Truncated, Value } from '../ui/value.tsx';
import { Decide } from './decide.tsx';
import { useEarlierApprovals, useWait } from './queries.ts';
import { Rule } from './rule.tsx';

/** `next` is offered once this one is settled. */
export function WaitView({ id, next }: { id: string; next?: Wait }) {
  const missing = (
    <Empty title="This wait cannot be shown">
      It may have been given to someone else, or erased. Check that you are signed in as the person who was asked.
    </Empty>
  );
  return (
    <Loaded query={useWait(id)} what="the wait" missing={missing}>
      {(wait) => (
        <div className="with-preview">
          <WaitDetail wait={wait} next={next} />
          <Preview files={filesIn([wait.call?.input, wait.data]).filter(previewOf)} />
        </div>
      )}
    </Loaded>
  );
}

function WaitDetail({ wait, next }: { wait: Wait; next?: Wait }) {
  const nameOf = useNames();
  const now = useNow();
  const earlier = useEarlierApprovals(wait.id);
  // An edit may have led from another wait to this one, which knows only the edited call.
  const first = earlier.find(({ originalInput }) => originalInput !== undefined)?.originalInput;
  const summary = summaryOf(wait, nameOf);
  const heading = useFocus<HTMLHeadingElement>();
  const open = isOpen(wait, now);
  const urgency = urgencyOf(wait, now);
  const { missionId, requester, deadline, owners, quorum = 1 } = wait;
  // This may fail: an owner can see a wait without being allowed to see its mission.
  const { data: mission } = useQuery({
    queryKey: ['mission', missionId],
    queryFn: () => godwit.missions.get(missionId),
  });

  // The buttons disappear when the wait is settled, so move the focus to the heading.
  const wasOpen = useRef(open);
  useEffect(() => {
    if (!wasOpen.current || open) scrollTo(0, 0);
    else if (!document.querySelector('[role=dialog]')) heading.current?.focus();
  }, [open, heading]);

  return (
    <article className="card stack roomy">
      <div className="stack tight">
        <div className="row spread">
          <h2 ref={heading} tabIndex={-1} className="large">
            {titleOf(wait, nameOf)}
          </h2>
          {open && <Badge tone={urgency.tone}>{urgency.text}</Badge>}
        </div>
        {summary && <p className="lead text">{visible(summary)}</p>}
      </div>
      {!open && (
        <Notice
          tone={wait.kind === 'time' ? 'plain' : OUTCOME_TONES[wait.status === 'open' ? 'expired' : wait.status]}
          action={
            next && (
              <Link className="button" href={`/inbox/${next.id}`}>
                Next in your inbox
              </Link>
            )
          }
        >
          <strong>{describeOutcome(wait, nameOf)}</strong>
        </Notice>
      )}
      {open && <Caveats wait={wait} />}
      <Subject wait={first === undefined ? wait : { ...wait, originalInput: first }} />
      <Rule wait={wait} open={open} />
      <Pairs
        of={{
          [requester ? 'Asked by' : 'Since']: (
            <>
              {requester && `${nameOf(requester)}, `}
              <Time at={wait.createdAt} />
            </>
          ),
          'Asked of': !wait.needs && capital(ownerNames(owners, nameOf)),
          Approvals: quorum > 1 && (
            <span className="row">
              <Bar share={approvers(wait).length / quorum} tone="good" />
              {approvers(wait).length} of {quorum}
            </span>
          ),
          Deadline: deadline && moment(deadline),
          'If nobody answers': open && ifNobodyAnswers(wait, nameOf, now),
          Mission: mission && <Link href={`/missions/${missionId}`}>{plain(mission.agent)}</Link>,
        }}
      />
      <History wait={wait} earlier={earlier} />
      <Decide wait={wait} open={open} />
      {open ? <SampleNext wait={wait} /> : <SampleReturn wait={wait} />}
    </article>
  );
}

export function Caveats({ wait: { shortfall, pendingEdit, decisions, revision } }: { wait: Wait }) {
  const nameOf = useNames();
  const last = decisions.at(-1);
  return (
    <>
      {shortfall && (
        <Notice tone="bad">
          <strong>Too few people can approve this.</strong> {shortfall} An operator can reassign it.
        </Notice>
      )}
      {pendingEdit && (
        <Notice tone="warn">
          <strong>An edit by {nameOf(pendingEdit.by)} does not count yet.</strong> It is waiting for a worker to check
          it.
        </Notice>
      )}
      {last?.unconfirmed && last.revision === revision && (
        <Notice tone="warn">
          <strong>The edit is not approved yet.</strong> The tool filled in or changed some of it. Read what will be
          done, and then approve that.
        </Notice>
      )}
    </>
  );
}

/** What is being decided. */
export function Subject({ wait: { kind, call, data, error, originalInput } }: { wait: Wait }) {
  const edits = originalInput === undefined ? [] : differences(originalInput, call?.input);
  const parts = [
    call && { title: kind === 'approval' ? 'What will be done' : plain(call.tool), body: <Value of={call.input} /> },
    edits.length > 0 && { title: 'Changed from what was first asked', body: <Changes of={edits} /> },
    data !== undefined && { title: 'Details', body: <Value of={data} /> },
    error && { title: 'The error', body: <Value of={error.message} /> },
  ];
  return parts.map(
    (part) =>
      part && (
        <section key={part.title} className="well">
          <h3>{part.title}</h3>
          {part.body}
        </section>
      ),
  );
}

/** The approvals before it in its mission, then everything that has happened to it. */
function History({ wait, earlier }: { wait: Wait; earlier: EarlierApproval[] }) {
  const nameOf = useNames();
  const before = earlier.flatMap(({ label, decisions, sameCall }) =>
    decisions.map(({ by, onBehalfOf, at, edited, comment }) => {
      const what = sameCall ? 'it' : `an earlier request (${uncapital(plain(label))})`;
      return {
        at,
        by,
        did: `${edited ? 'edited and ' : ''}approved ${what}${forWhom(onBehalfOf, nameOf)}`,
        why: comment,
      };
    }),
  );
  const history: ReturnType<typeof historyOf> = [...before, ...historyOf(wait, nameOf)];
  if (history.length === 0) return null;
  return (
    <Truncated
      items={Object.entries(history)}
      wrap={(parts) => (
        <ol className="talk" aria-label="History">
          {parts}
        </ol>
      )}
    >
      {([place, deed]) => (
        <DeedItem key={place} deed={deed}>
          {deed.value !== undefined && <Value of={deed.value} />}
          {deed.voided && <small>A later edit has voided this.</small>}
        </DeedItem>
      )}
    </Truncated>
  );
}
