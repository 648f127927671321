import type { Run } from '../../agents/runner/run.ts';
import { clip } from '../../domain/base/text.ts';
import { isChance } from '../../domain/evaluation/case.ts';
import { checkpointOf, type Draft, type Entry, type EntryOf, type StepRef } from '../../domain/ledger/entry.ts';
import { isOutcome, OUTCOME_KINDS, type OutcomeKind } from '../../domain/ledger/kinds.ts';
import { isFinal } from '../../domain/ledger/phase.ts';
import type { Fork } from '../../domain/mission/fork.ts';
import { readFacts } from '../../services/missions/corrections.ts';
import { readCallsMade, readOriginal } from '../../services/missions/fork.ts';
import { readPage } from '../../services/store/ledger/read.ts';
import { isErased } from '../../services/store/queries/tombstones.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { outlinesOf } from '../cache/outlines.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, entriesOf, withDbRetry } from '../engine.ts';
import { wouldDiffer } from './fork-pins.ts';

const FOLLOWED = [...OUTCOME_KINDS, 'message', 'correction'] as const;
type Followed = EntryOf<(typeof FOLLOWED)[number]>;
const LOOK_AHEAD = { entries: 20, bytes: 128_000 };
const MAX_SHOWN = 2000;

/**
 * Copies the original's next entry into a fork, for as long as the fork asks for the same steps. The first difference
 * ends reuse for good: a later step may look the same yet depend on what differed, as a turn does on its conversation.
 */
export async function reuseSteps(snapshot: Snapshot, engine: Engine): Promise<Draft[]> {
  const { state, run } = snapshot;
  const { fork, parent } = snapshot.started;
  if (!fork || !run || state.reuse?.over || parent || isFinal(state.undoing)) return [];
  const reusedUpTo = state.reuse?.seq ?? 0;

  let next: Followed | undefined;
  for (let after = reusedUpTo; !next; ) {
    const filter = { kind: FOLLOWED, after, upTo: fork.upTo };
    const page = await withDbRetry(engine, (db) => readPage(db, fork.of, filter, LOOK_AHEAD.entries, LOOK_AHEAD.bytes));
    const entries = page.entries as Followed[];
    if (entries.length === 0) return diverge(snapshot, engine, fork);
    next = entries.find((entry) => !(isOutcome(entry) && state.isSettled(entry.step)));
    after = entries.at(-1)?.seq ?? after;
  }

  if (next.kind === 'message') return [{ ...copyOf(next), reply: undefined } as Draft];
  if (next.kind === 'correction') return fork.otherInput ? diverge(snapshot, engine, fork) : [copyOf(next)];
  // The step lies after a checkpoint, which `finishRun` must append first.
  if (checkpointOf(next.step) > state.checkpoint && run.ending && run.pending.length === 0) return [];
  const reused = reuse(fork, run, next);
  return reused && !(await wouldDiffer(snapshot, engine, fork, next)) ? reused : diverge(snapshot, engine, fork);
}

/** Ends reuse, and copies the corrections that the fork has not reached, or it would go on with the old values. */
async function diverge({ id, state, manifest }: Snapshot, engine: Engine, fork: Fork): Promise<Draft[]> {
  const reusedUpTo = state.reuse?.seq ?? 0;
  const diverged: Draft = { kind: 'diverged', reusedUpTo };
  const filter = { kind: 'correction', after: reusedUpTo, upTo: fork.asked } as const;
  const corrections = fork.otherInput || !manifest.facts ? [] : await entriesOf(engine, fork.of, filter);
  if (corrections.length === 0) return [diverged];
  const facts = await withDbRetry(engine, (db) => readFacts(db, id));
  return [...corrections.map((each) => copyOf({ ...each, ...facts.reachOf(each.fact, state.checkpoint) })), diverged];
}

function reuse({ otherInput }: Fork, run: Run, entry: EntryOf<OutcomeKind>): Draft[] | undefined {
  const request = run.request(entry.step);
  if (request?.ref.fingerprint !== entry.fingerprint) return undefined;
  if (otherInput && request.kind === 'awaited' && request.input.kind === 'approval') return undefined;
  // A `ctx.step` may depend on the input, and has no fingerprint to show it.
  if (otherInput && request.kind === 'value' && !isChance(entry.name)) return [];
  const restored = request.kind === 'fact' && !entry.error && { result: request.input.value, dropped: undefined };
  // The usage, and the position of the event that it took, belong to the original.
  const own = { usage: undefined, released: undefined, event: undefined };
  return [{ ...copyOf(entry), ...restored, ...own } as Draft];
}

function copyOf({ seq, at, ...draft }: Entry): Draft {
  return { ...draft, origin: { seq, at: draft.origin?.at ?? at } };
}

/** The original, and the position after which its calls count as repeats, for this mission and its children. */
export function forkForChild({ started: { fork, parent }, state }: Snapshot): Fork | undefined {
  return fork && { of: fork.of, upTo: parent ? fork.upTo : (state.reuse?.seq ?? 0) };
}

/**
 * Why an operator must confirm this call of a fork, if so: the original made the same call, or made more calls of this
 * tool than the fork has so far (a model seldom words a repeat alike). A fork of a fork checks every original.
 */
export async function repetition(mission: LiveMission, { call: { ref }, history }: Attempt<'tool'>) {
  const { engine } = mission;
  if (!mission.pins.started.fork || history.attempt > 0) return undefined;
  let fork = await mission.replayAndRead(forkForChild);
  while (fork) {
    const { of } = fork;
    const reason = await repetitionOf(engine, mission.pins.id, fork, ref);
    if (reason) return reason;
    fork = await withDbRetry(engine, (db) => readOriginal(db, of));
  }
  return undefined;
}

async function repetitionOf(engine: Engine, missionId: string, fork: Fork, ref: StepRef) {
  const made = await withDbRetry(engine, (db) => readCallsMade(db, fork.of, fork.upTo, ref.name));
  if (await withDbRetry(engine, (db) => isErased(db, fork.of)))
    return `Mission ${fork.of} has been erased, so whether it has already called ${ref.name} is unknown.`;
  if (made.length === 0) return undefined;

  const own = await outlinesOf(engine, missionId, { kind: 'tool' });
  const count = own.filter(({ name, origin, error }) => name === ref.name && !origin && !error).length;
  const same = made.find(({ fingerprint }) => fingerprint === ref.fingerprint);
  const earlier = same ?? made[count];
  if (!earlier) return undefined;
  const result = clip(JSON.stringify(earlier.result) ?? 'unknown', MAX_SHOWN);
  return `Mission ${fork.of} has already called ${ref.name}, with ${same ? 'this' : 'other'} input. Its result: ${result}`;
}
