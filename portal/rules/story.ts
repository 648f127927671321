import type { Entry, EntryOf } from '../../domain/ledger/entry.ts';
import type { KindOf } from '../../domain/ledger/kinds.ts';
import type { Decision, Wait, WaitEvent } from '../../domain/waits/wait.ts';
import {
  capital,
  count,
  gist,
  isRecord,
  labelTexts,
  listed,
  type NameOf,
  ownerNames,
  plain,
  uncapital,
} from './words.ts';

/** Something that was done to a mission. Without `by`, Godwit did it. */
export interface Deed {
  at: string;
  by?: string;
  did: string;
  why?: string;
}

type Told = Omit<Deed, 'at'> | undefined;
type ToldKind = KindOf<'mission' | 'wait' | 'checkpoint'>;
type Of<Kind extends WaitEvent['kind']> = Extract<WaitEvent, { kind: Kind }>;

const DECIDED = { approve: 'approved it', reject: 'rejected it', answer: 'answered' };
const ANSWERS: Record<string, string> = {
  retry: 'had it tried again',
  giveUp: 'gave up',
  raiseBudget: 'raised the budget',
  assign: 'chose who to ask',
  outcome: 'said what the call did',
};

export function forWhom(owner: string | undefined, nameOf: NameOf): string {
  return owner ? ` for ${nameOf(owner)}` : '';
}

function decided(entry: Decision, nameOf: NameOf, blocked = false): Told {
  const { by, decision, comment: why, value, input, unconfirmed } = entry;
  const owner = forWhom(entry.onBehalfOf, nameOf);
  if ('input' in entry)
    return { by, did: `edited it to ${gist(input)}${unconfirmed ? '' : ', and approved'}${owner}`, why };
  const action = blocked && isRecord(value) && ANSWERS[String(value.action)];
  return { by, did: (action || DECIDED[decision] + (value === undefined ? '' : ` “${gist(value)}”`)) + owner, why };
}

function refused({ by, errors }: Of<'wait.refused'>): Told {
  const why = errors.map(({ field, message }) => `${plain(field.replace(/^input\./, ''))}: ${message}`).join('\n');
  return { by, did: 'made an edit that the tool refused', why };
}

const reminded = (times: number): Told => ({ did: `sent ${times === 1 ? 'a reminder' : count(times, 'reminder')}` });

function escalated({ added }: Of<'wait.escalated'>, nameOf: NameOf): Told {
  return { did: `escalated it to ${ownerNames(added, nameOf)}`, why: 'Nobody had answered in time.' };
}

function reassigned({ by, owners, reason, left }: Of<'wait.reassigned'>, nameOf: NameOf): Told {
  return { by: left ? undefined : by, did: `reassigned it to ${ownerNames(owners, nameOf)}`, why: reason };
}

/** A new kind of entry that is not a step does not compile until it has a sentence here, or null. */
const TOLD: { [Kind in ToldKind]: ((entry: EntryOf<Kind>, nameOf: NameOf, blocked: boolean) => Told) | null } = {
  started: ({ fork, parent }) =>
    fork && !parent ? { by: fork.by, did: 'forked this from another mission', why: fork.reason } : undefined,
  pause: ({ by, reason }) => ({ by, did: 'paused it', why: reason }),
  resume: ({ by, reason }) => ({ by, did: 'resumed it', why: reason }),
  cancel: ({ by, reason, abort }) => ({
    by,
    did: `cancelled it${abort ? ', and interrupted its calls' : ''}`,
    why: reason,
  }),
  correction: ({ by, fact, value, reason }) => ({
    by,
    did: `corrected ${uncapital(plain(fact))} to ${gist(value)}`,
    why: reason,
  }),
  migration: ({ by, from, version, reason }) => ({
    by,
    did: `moved it from version ${from} to ${version}`,
    why: reason,
  }),
  budget: ({ by }) => ({ by, did: 'raised the budget' }),
  warning: ({ warning }) => ({ did: `warned the owners of the cap ${warning.cap} that it is nearly spent` }),
  message: ({ by, text }) => ({ by, did: 'wrote', why: text }),
  event: ({ by, name, labels }) => ({
    by,
    did: labels ? `labelled it ${listed(labelTexts(labels))}` : `sent the ${uncapital(plain(name))}`,
  }),
  undoing: ({ tasks }) => (tasks?.length ? { did: `began to undo ${count(tasks.length, 'effect')}` } : undefined),
  'wait.decided': decided,
  'wait.refused': refused,
  'wait.reminded': () => reminded(1),
  'wait.escalated': escalated,
  'wait.reassigned': reassigned,

  // These show on the row of their wait, child or call.
  'wait.opened': null,
  'wait.edited': null,
  'wait.settled': null,
  child: null,
  callback: null,
  // These show as the mission's status, and under Checkpoints.
  status: null,
  ended: null,
  checkpoint: null,
  // Each step of a fork says whether it was reused.
  diverged: null,
};

/** `blocked` says that the entry belongs to a wait for an operator. */
export function deedOf(entry: Entry, nameOf: NameOf, blocked = false): Deed | undefined {
  const told = TOLD[entry.kind as ToldKind]?.(entry as never, nameOf, blocked);
  return told && { at: entry.at, ...told };
}

/** Everything that has happened to a wait, oldest first. */
export function historyOf(wait: Wait, nameOf: NameOf): (Deed & { voided?: boolean; value?: unknown })[] {
  const events = (wait.history ?? []).flatMap((event) => {
    const told =
      event.kind === 'wait.reminded'
        ? reminded(event.times)
        : event.kind === 'wait.escalated'
          ? escalated(event, nameOf)
          : event.kind === 'wait.refused'
            ? refused(event)
            : reassigned(event, nameOf);
    return told ? { at: event.at, ...told } : [];
  });
  const decisions = wait.decisions.flatMap((decision) => {
    const { at, revision, value } = decision;
    const told = decided(decision, nameOf, wait.kind === 'blocked');
    const long = isRecord(value) || gist(value).endsWith('…');
    return told ? { at, voided: revision < wait.revision, value: long ? value : undefined, ...told } : [];
  });
  return [...events, ...decisions].sort((a, b) => a.at.localeCompare(b.at));
}

export function doerOf({ by }: Pick<Deed, 'by'>, nameOf: NameOf): string {
  return by?.startsWith('mission:') ? capital(nameOf(by)) : by ? nameOf(by) : 'Godwit';
}

export function sentenceOf(deed: Deed, nameOf: NameOf): string {
  return `${doerOf(deed, nameOf)} ${deed.did}${deed.why ? `: ${gist(deed.why, 300)}` : '.'}`;
}

/** What people typed into a mission. An agent may quote it in an answer, where it must not be read as Markdown. */
export function typedIn(entries: Entry[]): string[] {
  const typed = entries.flatMap((entry) => (entry.kind === 'wait.decided' ? [entry.comment, entry.value] : []));
  return typed.filter((text) => typeof text === 'string');
}
