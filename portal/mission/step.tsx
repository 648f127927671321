import { type ReactNode, useEffect, useRef } from 'react';
import { Link } from 'wouter';
import type { Failure } from '../../domain/base/failure.ts';
import type { Meter, Usage } from '../../domain/budget/budget.ts';
import type { EntryKind, EntryOf, Outcome, Reused } from '../../domain/ledger/entry.ts';
import type { ShownFile } from '../../domain/models/media.ts';
import { summaryOf } from '../rules/asking.ts';
import { differences } from '../rules/difference.ts';
import { readFree } from '../rules/draft.ts';
import { amountOn, METERS } from '../rules/spend.ts';
import type { Row } from '../rules/waterfall.ts';
import {
  capital,
  duration,
  gist,
  labelTexts,
  listed,
  moment,
  type NameOf,
  ownerNames,
  plain,
  queueName,
} from '../rules/words.ts';
import { DeedItem } from '../ui/deeds.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { useNames } from '../ui/names.ts';
import { Pairs } from '../ui/page.tsx';
import { Notice } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { Changes, Truncated, Value } from '../ui/value.tsx';

type Details = Record<string, ReactNode>;

/** With `reveal`, it scrolls into view. */
export function StepDetail({ row, now, reveal }: { row: Row; now: number; reveal: boolean }) {
  const nameOf = useNames();
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    if (reveal) section.current?.scrollIntoView({ block: 'nearest' });
  }, [reveal]);
  const { label, start, end, error, failures, retryAt, entries, deed, queues } = row;
  const details: Details = Object.assign({}, ...entries.map((entry) => DETAILS[entry.kind]?.(entry as never, nameOf)));
  const attempts = (
    <Truncated items={failures} wrap={(parts) => <ol className="stack tight">{parts}</ol>}>
      {(failure) => (
        <li key={failure.seq} className="text">
          <strong>Attempt {failure.attempt}:</strong> {failure.error.message}
        </li>
      )}
    </Truncated>
  );
  return (
    <section ref={section} className="well selected-step" aria-label="The selected step">
      {deed ? (
        <ol className="talk">
          <DeedItem deed={deed} />
        </ol>
      ) : (
        <div className="row spread">
          <h3>{label}</h3>
          <small>
            {moment(start)} · {duration((end ?? now) - start)}
            {end === undefined && ' so far'}
            {entries.length > 0 && ` · entry ${entries.at(-1)?.seq}`}
          </small>
        </div>
      )}
      {error && (
        <Notice tone="bad">
          <span className="text">{error.message}</span>
        </Notice>
      )}
      <Pairs
        of={{
          Queued: listed(
            queues.map((span) => `${duration((span.end ?? now) - span.start)} for ${queueName(span.for)}`),
          ),
          'Failed attempts': failures.length > 0 && attempts,
          'Next attempt': retryAt && <Time at={retryAt} />,
          ...details,
        }}
      />
      {error && <ForDevelopers error={error} />}
    </section>
  );
}

export function ForDevelopers({ error }: { error: Failure }) {
  return (
    <details>
      <summary>For developers</summary>
      <pre>{[error.code, error.stack].filter(Boolean).join('\n')}</pre>
    </details>
  );
}

const shown = (value: unknown) => value !== undefined && <Value of={value} depth={1} />;

const reused = ({ origin }: Reused) =>
  origin && { Reused: `From the original, which recorded it on ${moment(origin.at)}` };
const result = (entry: Outcome & Reused) => ({ ...reused(entry), Result: shown(entry.result) });
const askedOf = ({ owners }: { owners: string[] }, nameOf: NameOf) => ({
  'Asked of': capital(ownerNames(owners, nameOf)),
});

const SHOWN_AS = { image: 'shown as an image', pdf: 'shown as a PDF', text: 'shown as text', nothing: 'not shown' };
const howShown = ({ name, as, note = '' }: ShownFile) => `${name}: ${SHOWN_AS[as]}. ${note}`.trim();

function modelCall(entry: EntryOf<'turn' | 'fetch'>): Details {
  const { text, calls } = entry.kind === 'turn' ? (entry.result ?? {}) : entry;
  const asked = calls?.map(({ name, arguments: given }) => `${plain(name)} (${gist(readFree(given) ?? given, 1000)})`);
  return {
    ...reused(entry),
    Model: entry.model,
    Usage: entry.usage && usageOf(entry.usage),
    Prompt: entry.kind === 'turn' && shown(entry.input.prompt),
    Files: entry.kind === 'turn' && shown(entry.result?.shown?.map(howShown)),
    Reply: text && <Markdown text={text} />,
    Calls: Boolean(asked?.length) && shown(asked),
  };
}

/** What each kind of entry adds to the details of its row. Who did it and why is told by `story.ts`. */
const DETAILS: { [Kind in EntryKind]: ((entry: EntryOf<Kind>, nameOf: NameOf) => Details) | null } = {
  tool: (entry, nameOf) => ({
    ...reused(entry),
    Input: shown(entry.approvedInput ?? entry.editedInput ?? entry.input),
    Edited: entry.editedInput !== undefined && <Changes of={differences(entry.input, entry.editedInput)} />,
    'Approved by': entry.approvedBy && listed(entry.approvedBy.map(nameOf)),
    'Stated by': entry.statedBy && nameOf(entry.statedBy),
    Result: shown(entry.result),
  }),
  turn: modelCall,
  fetch: modelCall,
  fact: result,
  value: result,
  view: result,
  grant: result,
  observation: result,
  label: (entry) => ({ ...reused(entry), Added: listed(labelTexts(entry.labels ?? {})) }),
  joined: result,
  spawned: ({ result: child }) => ({
    Child: child && <Link href={`/missions/${child.missionId}`}>Open its mission</Link>,
  }),
  'wait.opened': ({ terms, waitId }, nameOf) => ({
    Reason: shown(summaryOf(terms, nameOf) || undefined),
    ...askedOf(terms, nameOf),
    Wait: <Link href={`/inbox/${waitId}`}>Open the wait</Link>,
  }),
  'wait.escalated': askedOf,
  'wait.reassigned': askedOf,
  'wait.decided': ({ input, value }) => ({
    ...(input !== undefined && { 'Edited to': shown(input) }),
    Answer: shown(value),
  }),
  'wait.settled': ({ status }) => ({ Outcome: capital(status) }),
  correction: ({ value, dropped }) => ({ 'New value': shown(value), Dropped: listed(dropped.map(plain)) }),
  event: ({ value, labels }) => (labels ? {} : { Value: shown(value) }),
  budget: ({ budget }) => ({ Budget: usageOf(budget) }),
  started: ({ fork }) => ({ Original: fork && <Link href={`/missions/${fork.of}`}>Open it</Link> }),
  undoing: ({ tasks }) => ({ 'To undo': listed([...new Set(tasks.map(({ name }) => plain(name)))]) }),
  'wait.edited': null,
  'wait.refused': null,
  'wait.reminded': null,
  claim: null,
  failure: null,
  child: null,
  callback: null,
  awaited: null,
  message: null,
  pause: null,
  resume: null,
  cancel: null,
  migration: null,
  diverged: null,
  warning: null,
  status: null,
  checkpoint: null,
  ended: null,
};

function usageOf(usage: Partial<Usage>): string {
  const meters = (Object.keys(METERS) as Meter[]).filter((meter) => usage[meter]);
  return meters.map((meter) => `${METERS[meter]}: ${amountOn(meter, usage[meter] ?? 0)}`).join(' · ');
}
