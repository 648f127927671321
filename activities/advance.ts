import type { Run } from '../agents/runner/run.ts';
import type { Draft } from '../domain/entry.ts';
import type { OpenStatus } from '../domain/mission.ts';
import { agenda, attempts } from './agenda.ts';
import { TIMED_OUT, within } from './deadline.ts';
import type { Engine, EngineSettings } from './engine.ts';
import type { LiveMission, View } from './live-mission.ts';
import { blocking, withdrawal } from './waits.ts';

interface Occasion extends EngineSettings {
  /** No call of this mission is in flight. */
  alone: boolean;
}

type Rule = (view: View, occasion: Occasion) => Draft[] | Promise<Draft[]>;

/** In order of precedence. The first that has something to say is appended, and then all are asked again. */
const RULES: Rule[] = [
  withdrawWaits,
  abandon,
  start,
  blockOnFault,
  recordLocalSteps,
  settleCalls,
  finishRun,
  showStatus,
];

/** Keeps one statement's parameters well within PostgreSQL's limit. */
const MAX_BATCH = 500;

/** Appends everything that follows from the ledger without a call to the world. */
export async function advance(engine: Engine, mission: LiveMission, alone: boolean): Promise<void> {
  const occasion = { ...engine.settings, alone };
  async function decide(view: View): Promise<Draft[]> {
    for (const rule of view.journal.ended ? [] : RULES) {
      const drafts = await rule(view, occasion);
      if (drafts.length > 0) return drafts.slice(0, MAX_BATCH);
    }
    return [];
  }
  while (await mission.update(decide));
}

function withdrawWaits({ journal }: View): Draft[] {
  return journal.openWaits.filter(({ step }) => journal.abandoned || (step && journal.isSettled(step))).map(withdrawal);
}

/** Calls in flight are heard out first, so that the ledger shows what they did. */
function abandon({ journal }: View, { alone }: Occasion): Draft[] {
  return journal.abandoned && alone ? [{ kind: 'ended', status: 'failed', error: journal.abandoned }] : [];
}

function start({ status }: View): Draft[] {
  return status === 'queued' ? [{ kind: 'status', status: 'running' }] : [];
}

function blockOnFault({ fault, run, journal }: View, { maxLocalSteps }: Occasion): Draft[] {
  if (fault) return [blocking(fault)];
  if (!run || journal.localStreak < maxLocalSteps) return [];
  const reason = `The agent recorded ${journal.localStreak} entries in a row without a call or a wait.`;
  return [blocking({ cause: 'runaway', reason })];
}

async function recordLocalSteps({ run }: View, { patienceMs }: Occasion): Promise<Draft[]> {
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
  return agenda(view).flatMap(({ call, ...item }): Draft[] => {
    if (item.next === 'settle') return [{ kind: call.kind, ...call.ref, input: call.input, ...item.outcome } as Draft];
    return item.next === 'block' ? [blocking(item.block, call.ref.step)] : [];
  });
}

function finishRun({ run }: View): Draft[] {
  return run?.ending && run.pending.length === 0 ? [closing(run.ending, run.checkpoint)] : [];
}

function closing(ending: NonNullable<Run['ending']>, checkpoint: number): Draft {
  if ('state' in ending) return { kind: 'checkpoint', number: checkpoint + 1, state: ending.state };
  return { kind: 'ended', status: 'error' in ending ? 'failed' : 'completed', ...ending };
}

function showStatus(view: View): Draft[] {
  const waits = view.journal.openWaits;
  let status: OpenStatus = 'running';
  if (waits.some((wait) => wait.kind === 'blocked')) status = 'blocked';
  else if (waits.length > 0 && attempts(view).length === 0) status = 'waiting';
  return status === view.status ? [] : [{ kind: 'status', status }];
}
