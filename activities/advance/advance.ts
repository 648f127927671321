import { footprint } from '../../domain/base/size.ts';
import type { Draft, EntryOf } from '../../domain/ledger/entry.ts';
import { isOutcome, type KindOf, playsRole } from '../../domain/ledger/kinds.ts';
import type { MissionState } from '../../domain/ledger/mission-state.ts';
import { statusAtRest, statusOnStart } from '../../domain/ledger/status.ts';
import { withdrawal } from '../../domain/waits/wait.ts';
import type { Decision, LiveMission } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';
import type { Engine } from '../engine.ts';
import { Seat } from '../limits/seat.ts';
import { conclude } from '../recovery/compensation.ts';
import { reuseSteps } from '../recovery/fork-replay.ts';
import { serveAwaits } from '../steps/await.ts';
import { serveGrants } from '../steps/grant.ts';
import { serveJoins } from '../steps/join.ts';
import { recordLocalSteps } from '../steps/local.ts';
import { startChildren } from '../steps/spawn.ts';
import { checkEdits } from './check-edits.ts';
import { awaitedChildren, cancelUnwantedChildren, isReadyToStop } from './children.ts';
import { finishRun } from './finish.ts';
import { applyDeadlines, openBlock } from './open-wait.ts';
import { attempts, pendingCalls } from './pending-calls.ts';

/**
 * Says what should happen next, or `[]` for nothing. A rule may read the database, but never writes to the ledger:
 * `LiveMission.update` carries out what it returns. `alone` says that none of the mission's calls is in flight.
 */
type Rule = (snapshot: Snapshot, engine: Engine, alone: boolean, seat?: Seat) => Decision | Promise<Decision>;

/**
 * Asked in this order, and only while the agent awaits that kind. A child starts before it is joined. Awaits come
 * last, so that nobody is asked a question whose race a child or a callback has already won.
 */
const DEFERRED_STEPS: Record<KindOf<'deferred'>, Rule> = {
  spawned: startChildren,
  grant: serveGrants,
  joined: serveJoins,
  awaited: serveAwaits,
};

/** The first rule with an answer wins. Its answer is committed, and then all are asked again from the top. */
const RULES: Rule[] = [
  // Close what is no longer wanted first, so that nobody decides it. A stop must not wait behind the agent's work.
  withdrawWaits,
  cancelUnwantedChildren,
  carryOutStop,
  // From here on the mission is being worked on, and users should see that before any step.
  ({ status }, _engine, _alone, seat) => (seat ? [] : statusOnStart(status)),
  // An edit that was made in time counts, however late it is checked.
  checkEdits,
  // Deadlines pass even if the agent's code is broken, and broken code must record no further step.
  applyDeadlines,
  blockOnFault,
  // A mission that its agent's `concurrency` keeps queued goes no further.
  takeSeat,
  // A fork takes its original's outcome before any rule can produce a new one.
  reuseSteps,
  // Steps that settle at once come before those that open a wait, which their results may make unnecessary.
  recordLocalSteps,
  (snapshot) => settleCalls(snapshot),
  ...Object.entries(DEFERRED_STEPS).map(
    ([kind, rule]): Rule =>
      (snapshot, ...rest) =>
        snapshot.run?.pending.some((request) => request.kind === kind) ? rule(snapshot, ...rest) : [],
  ),
  // Only when every step has its outcome.
  finishRun,
  // Last, so that the status never shows a state that another rule is about to change.
  showStatus,
];

/** Keeps one statement's parameters well within PostgreSQL's limit. */
const MAX_BATCH = 500;
/** A commit ends with the entry that takes it past this much of the heap. */
const BATCH_BYTES = 8_000_000;
/** Twice the largest result of a tool. Every reader of a ledger holds an entry whole. */
const MAX_ENTRY_CHARS = 64_000_000;

/** Appends everything that follows from the ledger without a call to a model or a tool. */
export async function advance(mission: LiveMission, alone: boolean): Promise<void> {
  const seat = Seat.of(mission);
  async function decide(snapshot: Snapshot): Promise<Decision> {
    for (const rule of rulesFor(snapshot.state)) {
      const answer = rule(snapshot, mission.engine, alone, seat);
      // Most rules answer at once, and this runs several times a step.
      const decision = answer instanceof Promise ? await answer : answer;
      if (typeof decision === 'function') return decision;
      if (decision.length > 0) return withWithdrawals(snapshot, oneCommit(snapshot, decision));
      if (rule === takeSeat && mission.unseated) break;
    }
    return [];
  }
  while (await mission.update(decide));
  await seat?.leaveIfResting();
}

/** As many of the drafts as one commit takes. One that the agent has made too large blocks the mission instead. */
function oneCommit({ run }: Snapshot, drafts: Draft[]): Draft[] {
  const batch: Draft[] = [];
  let total = 0;
  for (const draft of drafts) {
    const bytes = footprint(draft);
    // Escaping makes a character six at most, so smaller drafts need no measuring.
    const suspect = run && draft.kind !== 'undoing' && bytes * 6 > MAX_ENTRY_CHARS;
    if (suspect && JSON.stringify(draft).length > MAX_ENTRY_CHARS) {
      const reason = `The agent gave its next "${draft.kind}" entry over ${MAX_ENTRY_CHARS} characters of JSON.`;
      return [...batch, openBlock({ cause: 'too_large', reason })];
    }
    total += bytes;
    if (batch.push(draft) === MAX_BATCH || total > BATCH_BYTES) break;
  }
  return batch;
}

/** While a mission is paused or stopping its snapshot has no `run`, so the rules about steps find nothing to do. */
function rulesFor(state: MissionState): Rule[] {
  if (state.phase.name === 'unreadable') return state.isBlockedBy('version_missing') ? [showStatus] : [];
  return state.phase.name === 'ended' ? [] : RULES;
}

/** In the same commit, so that nobody can approve a step that will never run. */
function withWithdrawals({ state }: Snapshot, drafts: Draft[]): Draft[] {
  const settled = new Set(drafts.filter(isOutcome).map(({ step }) => step));
  const moot = state.openWaits.filter(
    ({ step }) => drafts.some((draft) => playsRole(draft, 'checkpoint')) || (step && settled.has(step)),
  );
  return [...moot.map(withdrawal), ...drafts];
}

function withdrawWaits({ state }: Snapshot): Draft[] {
  return state.openWaits.filter(({ step }) => state.stopRequest || (step && state.isSettled(step))).map(withdrawal);
}

/** Calls in flight and children finish first, so that the ledger shows what they did. */
function carryOutStop(snapshot: Snapshot, engine: Engine, alone: boolean): Draft[] | Promise<Draft[]> {
  const { stopRequest } = snapshot.state;
  return stopRequest && alone && isReadyToStop(snapshot) ? conclude(snapshot, engine, stopRequest) : [];
}

function takeSeat(snapshot: Snapshot, _engine: Engine, _alone: boolean, seat?: Seat): Draft[] | Promise<Draft[]> {
  return seat ? seat.take(snapshot) : [];
}

function blockOnFault({ fault, run, state }: Snapshot, { settings: { maxLocalSteps } }: Engine): Draft[] {
  if (fault) return [openBlock(fault)];
  if (!run || state.localStreak < maxLocalSteps) return [];
  const reason = `The agent recorded ${state.localStreak} entries in a row without a call or a wait.`;
  return [openBlock({ cause: 'runaway', reason })];
}

export function settleCalls(snapshot: Snapshot, lost?: EntryOf<'claim'>): Draft[] {
  return pendingCalls(snapshot, lost).flatMap((item): Draft[] => {
    const { call, history } = item;
    const edited = history.edit && { editedInput: history.edit.input };
    const ran = history.operatorOutcome && history.settledWait?.call;
    const approved = ran?.asked === undefined ? undefined : { approvedInput: ran.input };
    const async = call.kind === 'tool' ? call.async : undefined;
    if (item.next === 'settle')
      return [
        { kind: call.kind, ...call.ref, input: call.input, async, ...edited, ...approved, ...item.outcome } as Draft,
      ];
    return item.next === 'block' ? [openBlock(item.block, call.ref.step)] : [];
  });
}

function showStatus(snapshot: Snapshot): Draft[] {
  const children = awaitedChildren(snapshot);
  return statusAtRest(snapshot.status, snapshot.state, { calling: attempts(snapshot).length > 0, children });
}
