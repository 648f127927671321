import type { Draft } from '../domain/entry.ts';
import { outcomeOf } from '../domain/verdict.ts';
import { conclude } from './compensation.ts';
import type { Engine } from './engine.ts';
import type { View } from './live-mission.ts';
import { opening } from './waits.ts';

/** Appends the checkpoint or the end, once agent code has returned and every step that it asked for is recorded. */
export async function finishRun(view: View, engine: Engine): Promise<Draft[]> {
  const { run, journal } = view;
  if (!run?.ending || run.pending.length > 0) return [];
  if (journal.undoing) return [await conclude(view, engine, journal.undoing)];
  const { ending, checkpoint, readTo } = run;
  const goOn = (state: unknown): Draft[] => [
    { kind: 'checkpoint', number: checkpoint + 1, state, readTo: readTo || undefined, ...journal.carried },
  ];
  if ('state' in ending) return goOn(ending.state);
  if (journal.children.size > 0) return [];
  if ('error' in ending) return [await conclude(view, engine, { status: 'failed', error: ending.error })];

  const { result, ifMessaged } = ending;
  const last = view.started.constraints.requireReview
    ? await review(view, engine, `${checkpoint}:review`, result)
    : [completion(result)];
  const unheard = ifMessaged !== undefined && view.journal.lastMessage > readTo;
  return unheard && last[0]?.kind === 'ended' && !last[0].error ? goOn(ifMessaged) : last;
}

function completion(result: unknown): Draft {
  return { kind: 'ended', status: 'completed', result };
}

/** The mission ends with the result that the reviewer saw, whatever a replay might return since. */
async function review(view: View, engine: Engine, step: string, data: unknown): Promise<Draft[]> {
  const { verdict } = view.journal.step(step);
  if (verdict) {
    const { error } = outcomeOf(verdict);
    return [error ? await conclude(view, engine, { status: 'failed', error }) : completion(verdict.data)];
  }
  if (view.journal.openWaits.length > 0) return [];
  const reason = `${view.started.requester.subject} asked for the result of ${view.manifest.name} to be reviewed.`;
  return [
    await opening(engine, view, { kind: 'approval', label: 'review', reason, data, ...engine.policy.review }, { step }),
  ];
}
