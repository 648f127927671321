import type { Draft, DraftOf, EntryKind, StepRef } from './entry.ts';

/**
 * What an entry is to the state machine. The first three are a step's outcome, and say how a worker gets it: `call`
 * from a model or a tool, `local` at once, `deferred` from a wait or a child. The body limits the choice.
 */
type Role<Body> = Body extends StepRef
  ? 'call' | 'local' | 'deferred' | 'attempt'
  : Body extends { waitId: string }
    ? 'wait'
    : 'checkpoint' | 'mission';

interface Traits<Body> {
  role: Role<Body>;
  /** The database refuses a second entry with the same key in one mission. */
  key(draft: Body): string | undefined;
  /** The outbox signals the workflow, which otherwise would not learn of an entry that an activity did not write. */
  wakes: boolean | ((draft: Body) => boolean);
  /** It may give a stopped mission work, so the command that appends it sets the status to `running`. */
  resumes: boolean;
  /** Webhooks, chat and mail are told. */
  announced: boolean | ((draft: Body) => boolean);
  /** The trace exporter reads it. Never true of agent state, which may hold copies of scratch facts. */
  traced: boolean;
}

export const CANCEL_KEY = 'cancel';
export const ABORT_KEY = 'abort';
export const callbackKey = ({ of }: { of: string }) => `callback ${of}`;

const none = () => undefined;
const byStep = ({ step }: StepRef) => step;
const byAttempt = ({ kind, attempt, step }: DraftOf<'claim' | 'failure'>) => `${kind} ${attempt} ${step}`;
const byAbort = ({ abort }: DraftOf<'cancel'>) => (abort ? ABORT_KEY : CANCEL_KEY);
/** A child's workflow is started by its parent's, not by the outbox. */
const unlessChild = ({ parent }: DraftOf<'started'>) => !parent;
const ifReplied = ({ reply }: DraftOf<'message'>) => reply !== undefined;
/** Any other decision settles its wait, which is announced. */
const ifApproval = ({ decision }: DraftOf<'wait.decided'>) => decision === 'approve';
const unlessQuiet = ({ quiet }: DraftOf<'status'>) => !quiet;

/** Every kind of entry. A kind that is added to `entry.ts` does not compile until it has a row here. */
const KINDS = {
  started: { role: 'mission', key: none, wakes: unlessChild, resumes: false, announced: false, traced: true },
  status: { role: 'mission', key: none, wakes: false, resumes: false, announced: unlessQuiet, traced: false },
  budget: { role: 'mission', key: none, wakes: false, resumes: false, announced: false, traced: false },
  warning: { role: 'mission', key: none, wakes: false, resumes: false, announced: true, traced: false },
  ended: { role: 'mission', key: none, wakes: false, resumes: false, announced: true, traced: true },

  tool: { role: 'call', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  turn: { role: 'call', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  fetch: { role: 'call', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  fact: { role: 'local', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  observation: { role: 'local', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  label: { role: 'local', key: byStep, wakes: false, resumes: false, announced: false, traced: false },
  view: { role: 'local', key: byStep, wakes: false, resumes: false, announced: false, traced: false },
  value: { role: 'local', key: byStep, wakes: false, resumes: false, announced: false, traced: false },
  spawned: { role: 'deferred', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  grant: { role: 'deferred', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  joined: { role: 'deferred', key: byStep, wakes: false, resumes: false, announced: false, traced: true },
  awaited: { role: 'deferred', key: byStep, wakes: false, resumes: false, announced: false, traced: false },
  claim: { role: 'attempt', key: byAttempt, wakes: false, resumes: false, announced: false, traced: true },
  failure: { role: 'attempt', key: byAttempt, wakes: false, resumes: false, announced: false, traced: true },

  'wait.opened': { role: 'wait', key: none, wakes: false, resumes: false, announced: true, traced: true },
  'wait.decided': { role: 'wait', key: none, wakes: false, resumes: false, announced: ifApproval, traced: false },
  'wait.edited': { role: 'wait', key: none, wakes: true, resumes: false, announced: false, traced: false },
  'wait.refused': { role: 'wait', key: none, wakes: false, resumes: false, announced: false, traced: false },
  'wait.reminded': { role: 'wait', key: none, wakes: false, resumes: false, announced: true, traced: false },
  'wait.escalated': { role: 'wait', key: none, wakes: false, resumes: false, announced: true, traced: false },
  'wait.reassigned': { role: 'wait', key: none, wakes: true, resumes: false, announced: true, traced: false },
  'wait.settled': { role: 'wait', key: none, wakes: true, resumes: true, announced: true, traced: true },

  event: { role: 'mission', key: none, wakes: false, resumes: false, announced: false, traced: true },
  message: { role: 'mission', key: none, wakes: false, resumes: false, announced: ifReplied, traced: true },
  child: { role: 'mission', key: none, wakes: true, resumes: true, announced: false, traced: false },
  callback: { role: 'mission', key: callbackKey, wakes: true, resumes: false, announced: false, traced: false },
  cancel: { role: 'mission', key: byAbort, wakes: true, resumes: true, announced: false, traced: true },
  pause: { role: 'mission', key: none, wakes: true, resumes: false, announced: false, traced: true },
  resume: { role: 'mission', key: none, wakes: true, resumes: true, announced: false, traced: true },
  correction: { role: 'mission', key: none, wakes: true, resumes: true, announced: false, traced: true },
  migration: { role: 'mission', key: none, wakes: true, resumes: true, announced: false, traced: true },
  diverged: { role: 'mission', key: none, wakes: false, resumes: false, announced: false, traced: false },

  checkpoint: { role: 'checkpoint', key: none, wakes: false, resumes: false, announced: false, traced: false },
  undoing: { role: 'checkpoint', key: none, wakes: false, resumes: false, announced: false, traced: false },
} as const satisfies { [Kind in EntryKind]: Traits<DraftOf<Kind>> };

type Flag = 'wakes' | 'resumes' | 'announced' | 'traced';
/** The kinds that have one of these roles. */
export type KindOf<Wanted extends Role<Draft>> = {
  [Kind in EntryKind]: (typeof KINDS)[Kind]['role'] extends Wanted ? Kind : never;
}[EntryKind];
/** The kinds whose entries may have this trait. */
export type KindWith<Trait extends Flag> = {
  [Kind in EntryKind]: (typeof KINDS)[Kind][Trait] extends false ? never : Kind;
}[EntryKind];
export type OutcomeKind = KindOf<'call' | 'local' | 'deferred'>;

const TRAITS = KINDS as Record<EntryKind, Traits<Draft>>;
export const ENTRY_KINDS = Object.keys(KINDS) as EntryKind[];
export const OUTCOME_KINDS = ENTRY_KINDS.filter((kind) => isOutcome({ kind })) as OutcomeKind[];
export const TRACED_KINDS: EntryKind[] = ENTRY_KINDS.filter((kind) => KINDS[kind].traced);

/** For entries, drafts and the agent's requests. A kind that only a later release knows has no role. */
export function playsRole<Item extends { kind: EntryKind }, Wanted extends Role<Draft>>(
  item: Item,
  ...roles: Wanted[]
): item is Item & { kind: KindOf<Wanted> } {
  return roles.includes(KINDS[item.kind]?.role as Wanted);
}

export function isOutcome<Item extends { kind: EntryKind }>(item: Item): item is Item & { kind: OutcomeKind } {
  return playsRole(item, 'call', 'local', 'deferred');
}

export function hasTrait<Item extends Draft, Trait extends Flag>(
  draft: Item,
  trait: Trait,
): draft is Item & { kind: KindWith<Trait> } {
  const value = traitsOf(draft)[trait];
  return typeof value === 'function' ? value(draft) : value;
}

export function uniqueKey(draft: Draft): string | undefined {
  return traitsOf(draft).key(draft);
}

/** Throws for an unknown kind, so that an outbox message about one is left for a later release to deliver. */
function traitsOf({ kind }: Draft): Traits<Draft> {
  if (!Object.hasOwn(KINDS, kind)) throw new Error(`This release does not know entries of kind "${kind}".`);
  return TRAITS[kind];
}

/** The step that an entry is about. A wait that halts the whole mission has none. */
export function stepOf(draft: Draft): string | undefined {
  return isOutcome(draft) || playsRole(draft, 'attempt') || draft.kind === 'wait.opened' ? draft.step : undefined;
}

/** Whether it records an attempt at a model or a tool, rather than a refusal or an operator's word. */
export function isMadeCall<Item extends Draft>(
  draft: Item,
): draft is Item & { kind: KindOf<'call'> | 'failure'; startedAt: string } {
  return (playsRole(draft, 'call') || draft.kind === 'failure') && draft.startedAt !== undefined;
}
