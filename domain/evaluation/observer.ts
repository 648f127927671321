import type { Failure } from '../base/failure.ts';
import { isRecord } from '../base/json.ts';
import { METERS, type Usage } from '../budget/budget.ts';
import type { Entry, EntryOf, Outcome, Played } from '../ledger/entry.ts';
import { type KindOf, playsRole } from '../ledger/kinds.ts';
import { STALE } from '../ledger/step.ts';
import { PLAN_STEP } from '../mission/fact.ts';
import { isMoving } from '../mission/mission.ts';
import { groundingOf } from '../telemetry/score.ts';
import { foldWait } from '../waits/fold.ts';
import { outcomeOf } from '../waits/outcome.ts';
import { approvers, type Wait } from '../waits/wait.ts';
import { askedIn, type Ending, type Step, type WaitStep, withoutIds } from './case.ts';

/** A step as it was taken. In an evaluation, one without `played` ran live. */
export type Taken = { step: Step } & Played;

/** What a mission and its descendants did, in the terms of a case. */
export interface Conduct {
  taken: Taken[];
  ending: Ending;
}

const DECISIONS = { approved: 'approve', rejected: 'reject', answered: 'answer', expired: 'expire' } as const;

export const NO_USAGE: Usage = { modelCalls: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, costUsd: 0 };

export function addUsage(total: Usage, more: Partial<Usage> = {}): Usage {
  const sums = METERS.map((meter) => [meter, Number((total[meter] + (more[meter] ?? 0)).toFixed(9))]);
  return Object.fromEntries(sums);
}

/**
 * Folds a family's ledgers into its conduct. A real mission's becomes a case's record, and an evaluation's is compared
 * with that, so both are read by the same rules. Give it one whole ledger after another, the root's first.
 */
export class Observer {
  /** The children that the ledgers name. */
  readonly spawned: string[] = [];
  /** Why these missions cannot be played back, if so. */
  flaw: string | undefined;

  readonly #ids: string[] = [];
  readonly #taken: (Taken & { at: string; key?: string })[] = [];
  readonly #waits = new Map<string, Wait>();
  /** The input of each gated call, before any edit. */
  readonly #asked = new Map<string, unknown>();
  readonly #callbacks = new Map<string, Outcome>();
  readonly #reserved = new Map<string, Partial<Usage> | undefined>();
  readonly #ending: Ending = { version: '', status: 'blocked', usage: NO_USAGE, seconds: 0 };
  #child: string | undefined;
  #moving = true;

  add(missionId: string, entry: Entry): void {
    if (entry.kind === 'started') this.#begin(missionId, entry);
    else if (playsRole(entry, 'wait')) this.#onWait(missionId, entry);
    else if (playsRole(entry, 'call', 'attempt')) this.#onCall(missionId, entry);
    else if (entry.kind === 'callback') this.#callbacks.set(`${missionId} ${entry.of}`, entry);
    else if (entry.kind === 'value' && !isPlanners(entry)) this.#take(entry, { value: entry.name, ...answerOf(entry) });
    else if (entry.kind === 'spawned' && entry.result) this.spawned.push(entry.result.missionId);
    else if (entry.kind === 'awaited' && entry.event)
      this.#take(entry, { wait: entry.name, kind: 'event', decision: 'answer', answer: entry.result });
    else if (entry.kind === 'correction') this.flaw ??= 'an operator corrected it';
    else if (entry.kind === 'migration' && entry.restarts !== undefined) this.flaw ??= 'a migration restarted a step';
    else if (!this.#child) this.#onRootEntry(entry);
  }

  get conduct(): Conduct {
    const taken = this.#taken
      .toSorted((a, b) => a.at.localeCompare(b.at))
      .map(({ step, played, key = '' }) => {
        const callback = this.#callbacks.get(key);
        return { step: callback ? { ...step, callback: answerOf(callback) } : step, played };
      });
    const block = [...this.#waits.values()].find(({ kind }) => kind === 'blocked');
    const blocked = block && { status: 'blocked' as const, error: { code: block.label, message: block.reason } };
    return withoutIds({ taken, ending: { ...this.#ending, ...blocked } }, this.#ids);
  }

  #begin(missionId: string, { version, parent, fork }: EntryOf<'started'>): void {
    this.#child = this.#ids.push(missionId) > 1 ? parent?.step : undefined;
    this.#ending.version ||= version;
    if (fork && !parent) this.flaw ??= 'it is a fork, which lacks the waits and children of the steps that it reused';
  }

  #onRootEntry(entry: Entry): void {
    if (entry.kind === 'status') this.#moving = isMoving(entry.status);
    else if (entry.kind === 'ended') Object.assign(this.#ending, { status: entry.status }, answerOf(entry));
    else if (entry.kind === 'observation') this.#ending.grounding = groundingOf(entry) ?? this.#ending.grounding;
    else if (entry.kind === 'message') {
      const { text: message, files, by, sentAt: at = entry.at } = entry;
      this.#take(entry, { message, files, by, at, early: this.#moving || undefined });
    }
  }

  /** A call that was refused, as for its input or by an approver, is left out: the engine would refuse it again. */
  #onCall(missionId: string, entry: EntryOf<'tool' | 'turn' | 'fetch' | 'claim' | 'failure'>): void {
    const key = `${missionId} ${entry.step}`;
    if (entry.kind === 'claim') this.#reserved.set(key, entry.reserved);
    if (entry.kind === 'claim' || entry.kind === 'failure') return;
    if (entry.kind === 'tool') {
      if (!entry.startedAt && !entry.statedBy && entry.error?.code !== STALE.code) return;
      this.#ending.usage = addUsage(this.#ending.usage, { toolCalls: 1 });
      this.#take(entry, { tool: entry.name, input: entry.input, ...answerOf(entry) }, key);
    } else if (entry.startedAt) {
      // Only the attempt that was answered counts, so that an outage or a crash does not make a version look dearer.
      this.#ending.usage = addUsage(this.#ending.usage, entry.usage ?? this.#reserved.get(key));
      this.#ending.seconds += Math.max(Date.parse(entry.at) - Date.parse(entry.startedAt), 0) / 1000;
    } else if (entry.kind === 'fetch' && entry.played === null) {
      this.#take(entry, { tool: 'fetch', input: { method: entry.input.method, path: entry.input.path } });
    }
  }

  /** A message or a callback that settles a wait is recorded as itself. */
  #onWait(missionId: string, entry: EntryOf<KindOf<'wait'>>): void {
    const wait = foldWait(this.#waits, missionId, entry);
    const { kind, status } = wait;
    if (entry.kind === 'wait.opened') this.#asked.set(wait.id, askedIn(wait));
    if (status !== 'open') this.#waits.delete(wait.id);
    if (status === 'open' || status === 'withdrawn' || kind === 'blocked') return;
    if (status === 'answered' && (kind === 'message' || kind === 'callback')) return;
    const input = this.#asked.get(wait.id);
    this.#take(entry, { wait: wait.label, kind, input, decision: DECISIONS[status], ...detailsOf(wait) });
  }

  #take({ at, played }: Entry, step: Step, key?: string): void {
    this.#taken.push({ at, key, played, step: this.#child ? { ...step, child: this.#child } : step });
  }
}

/** The planner notes its route as a value, which says what it is about to do and not what it was given. */
function isPlanners({ name, result }: EntryOf<'value'>): boolean {
  return name === PLAN_STEP && isRecord(result) && Object.keys(result).join() === 'route,needs';
}

function detailsOf(wait: Wait): Partial<WaitStep> {
  const { status, decisions } = wait;
  const last = status === 'expired' ? undefined : decisions.at(-1);
  const edit = status === 'approved' ? decisions.findLast((each) => 'input' in each) : undefined;
  const by = status === 'approved' ? approvers(wait) : last && [last.by];
  // Its words name people and a deadline, which an evaluation does not look up, and an agent may pass them on.
  const { error } = outcomeOf(wait);
  return { by, answer: last?.value, edit: edit?.asked ?? edit?.input, comment: last?.comment, error };
}

/** Without a stack, which names the files of one machine. */
function answerOf({ result, error }: { result?: unknown; error?: Failure }) {
  return error ? { error: { code: error.code, message: error.message } } : { result };
}
