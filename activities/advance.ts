import { type Draft, isOutcome } from '../domain/entry.ts';
import type { OpenStatus } from '../domain/mission.ts';
import { agenda, attempts } from './agenda.ts';
import { serveAwaits } from './awaiting.ts';
import { TIMED_OUT, within } from './deadline.ts';
import type { Engine } from './engine.ts';
import { finishRun } from './finish.ts';
import type { LiveMission, View } from './live-mission.ts';
import { blocking, passTime, withdrawal } from './waits.ts';

/** `alone` says that no call of this mission is in flight. */
type Rule = (view: View, engine: Engine, alone: boolean) => Draft[] | Promise<Draft[]>;

/** In order of precedence. The first that has something to say is appended, and then all are asked again. */
const RULES: Rule[] = [
  withdrawWaits,
  abandon,
  start,
  passTime,
  blockOnFault,
  recordLocalSteps,
  settleCalls,
  serveAwaits,
  finishRun,
  showStatus,
];

/** Keeps one statement's parameters well within PostgreSQL's limit. */
const MAX_BATCH = 500;

/** Appends everything that follows from the ledger without a call to the world. */
export async function advance(engine: Engine, mission: LiveMission, alone: boolean): Promise<void> {
  async function decide(view: View): Promise<Draft[]> {
    for (const rule of view.journal.ended ? [] : RULES) {
      const drafts = await rule(view, engine, alone);
      if (drafts.length > 0) return withWithdrawals(view, drafts.slice(0, MAX_BATCH));
    }
    return [];
  }
  while (await mission.update(decide));
}

/** In the same commit, so that nobody can approve a step that will never run. */
function withWithdrawals({ journal }: View, drafts: Draft[]): Draft[] {
  const settled = new Set(drafts.filter(isOutcome).map(({ step }) => step));
  return [...journal.openWaits.filter(({ step }) => step && settled.has(step)).map(withdrawal), ...drafts];
}

function withdrawWaits({ journal }: View): Draft[] {
  return journal.openWaits.filter(({ step }) => journal.abandoned || (step && journal.isSettled(step))).map(withdrawal);
}

/** Calls in flight are heard out first, so that the ledger shows what they did. */
function abandon({ journal }: View, _engine: Engine, alone: boolean): Draft[] {
  return journal.abandoned && alone ? [{ kind: 'ended', status: 'failed', error: journal.abandoned }] : [];
}

function start({ status }: View): Draft[] {
  return status === 'queued' ? [{ kind: 'status', status: 'running' }] : [];
}

function blockOnFault({ fault, run, journal }: View, { settings: { maxLocalSteps } }: Engine): Draft[] {
  if (fault) return [blocking(fault)];
  if (!run || journal.localStreak < maxLocalSteps) return [];
  const reason = `The agent recorded ${journal.localStreak} entries in a row without a call or a wait.`;
  return [blocking({ cause: 'runaway', reason })];
}

async function recordLocalSteps({ run }: View, { settings: { patienceMs } }: Engine): Promise<Draft[]> {
  const drafts: Draft[] = [];
  for (const request of run?.pending ?? []) {
    if (request.kind === 'fact') {
      drafts.push({ kind: 'fact', ...request.ref, result: request.input.value, from: request.input.from });
    } else if (request.kind === 'value') {
      const outcome = await within(patienceMs, request.compute());
      const reason = `The function of step ${request.ref.step} did not return within ${patienceMs} ms.`;
      if (outcome === TIMED_OUT) return [...drafts, blocking({ cause: 'stalled', reason })];
      drafts.push({ kind: 'value', ...request.ref, ...outcome });
    }
  }
  return drafts;
}

function settleCalls(view: View): Draft[] {
  return agenda(view).flatMap(({ call, history, ...item }): Draft[] => {
    const edited = history.edit && { editedInput: history.edit.input };
    if (item.next === 'settle')
      return [{ kind: call.kind, ...call.ref, input: call.input, ...edited, ...item.outcome } as Draft];
    return item.next === 'block' ? [blocking(item.block, call.ref.step)] : [];
  });
}

function showStatus(view: View): Draft[] {
  const waits = view.journal.openWaits;
  let status: OpenStatus = 'running';
  if (waits.some((wait) => wait.kind === 'blocked')) status = 'blocked';
  else if (waits.length > 0 && attempts(view).length === 0) status = 'waiting';
  return status === view.status ? [] : [{ kind: 'status', status }];
}
