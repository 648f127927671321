import { fingerprint } from '../base/json.ts';
import type { Draft } from '../ledger/entry.ts';
import type { Wait } from '../waits/wait.ts';
import {
  askedIn,
  isIncidental,
  type MessageStep,
  type Step,
  type ToolStep,
  type ValueStep,
  type WaitStep,
  withoutIds,
} from './case.ts';

/** The mission that asks. `lineage` has its own id, and then its ancestors'. */
export interface Asker {
  lineage: string[];
  /** Its parent's step that started it. */
  child: string | undefined;
}

/** A step of the record, with its index. */
export type Found<Kind extends Step> = Kind & { played: number };

const SETTLED = { approve: 'approved', reject: 'rejected', answer: 'answered', expire: 'expired' } as const;

/** Hands out a case's steps to one run of it. Each answers once, so a second payment finds no record. */
export class Playback {
  readonly #steps: Step[];
  readonly #inputs: (string | undefined)[];
  readonly #used: Set<number>;
  /** By mission and step, since the engine may ask again before the answer is committed. */
  readonly #given = new Map<string, number>();

  /** `used` are the steps that the run's ledgers already hold. */
  constructor(steps: Step[], used: number[]) {
    this.#steps = steps;
    this.#inputs = steps.map((step) =>
      'input' in step && step.input !== undefined ? fingerprint(step.input) : undefined,
    );
    this.#used = new Set(used);
  }

  /** A call that only reads may be repeated, and then gets the last result again. */
  call(asker: Asker, step: string, tool: string, input: unknown, reads: boolean): Found<ToolStep> | undefined {
    const fitting = this.#fitting(asker, input, (each) => 'tool' in each && each.tool === tool);
    return this.#give(asker, step, this.#firstUnused(fitting, asker) ?? (reads ? fitting.at(-1) : undefined));
  }

  /** A value has no input to tell it by, so only those of the same child count. */
  value(asker: Asker, step: string, name: string): Found<ValueStep> | undefined {
    const fits = (each: Step) => 'value' in each && each.value === name && each.child === asker.child;
    return this.#give(asker, step, this.#firstUnused(this.#fitting(asker, undefined, fits), asker));
  }

  /** The answer to an open wait. It is not used up until `use` is called, since another may come first. */
  answerTo(asker: Asker, wait: Wait): Found<WaitStep> | undefined {
    const unfit = wait.kind === 'approval' ? 'answer' : 'approve';
    const fits = (each: Step) =>
      'wait' in each && each.wait === wait.label && (each.kind ?? wait.kind) === wait.kind && each.decision !== unfit;
    return this.#at(this.#firstUnused(this.#fitting(asker, askedIn(wait), fits), asker));
  }

  get nextMessage(): Found<MessageStep> | undefined {
    return this.#at(this.#steps.findIndex((step, index) => 'message' in step && !this.#used.has(index)));
  }

  /** Whether the run has taken every step before this one. */
  hasReached(index: number): boolean {
    return this.#steps.slice(0, index).every((step, before) => this.#used.has(before) || isIncidental(step));
  }

  use(index: number): void {
    this.#used.add(index);
  }

  #fitting({ lineage }: Asker, input: unknown, fits: (step: Step) => boolean): number[] {
    const asked = fingerprint(withoutIds(input, lineage));
    return this.#steps.flatMap((step, index) => (fits(step) && (this.#inputs[index] ?? asked) === asked ? index : []));
  }

  /** The asker's own, or else any: a candidate may have moved the work to a child, or out of one. */
  #firstUnused(fitting: number[], { child }: Asker): number | undefined {
    const unused = fitting.filter((index) => !this.#used.has(index));
    return unused.find((index) => Reflect.get(this.#steps[index] as Step, 'child') === child) ?? unused[0];
  }

  #give<Kind extends Step>({ lineage }: Asker, step: string, free: number | undefined): Found<Kind> | undefined {
    const key = `${lineage[0]} ${step}`;
    const index = this.#given.get(key) ?? free;
    if (index === undefined) return undefined;
    this.#given.set(key, index);
    this.use(index);
    return this.#at(index);
  }

  #at<Kind extends Step>(played = -1): Found<Kind> | undefined {
    const step = this.#steps[played] as Kind | undefined;
    return step && { ...step, played };
  }
}

/** The entries that settle a wait as its record says. Without one nobody answers, so it expires. */
export function settlement({ id: waitId }: Wait, found: Found<WaitStep> | undefined): Draft[] {
  if (!found) return [{ kind: 'wait.settled', waitId, status: 'expired', played: null }];
  const { decision, by = ['evaluation'], answer: value, edit, comment, error, played } = found;
  const revision = edit === undefined ? 1 : 2;
  const decided = by.flatMap((person, place): Draft | [] => {
    const edited = place === 0 && edit !== undefined && { input: edit };
    if (decision === 'expire') return [];
    return { kind: 'wait.decided', waitId, decision, by: person, revision, value, comment, ...edited };
  });
  const status = SETTLED[decision];
  // A case whose decision has been edited may still hold the words of the old one.
  return [...decided, { kind: 'wait.settled', waitId, status, played, ...(error?.code === status && { error }) }];
}
