import { nameOf } from '../../domain/identity/identity.ts';
import type { Draft } from '../../domain/ledger/entry.ts';
import { needsReview } from '../../domain/tools/policy.ts';
import { outcomeOf } from '../../domain/waits/outcome.ts';
import type { Snapshot } from '../cache/replica.ts';
import { wrongFiles } from '../calls/mission-files.ts';
import { type Engine, entriesOf } from '../engine.ts';
import { afterUndoing, conclude } from '../recovery/compensation.ts';
import { outstandingChildren } from './children.ts';
import { openWait } from './open-wait.ts';

/** Appends the checkpoint or the end, once agent code has returned and every step that it asked for is recorded. */
export async function finishRun(snapshot: Snapshot, engine: Engine): Promise<Draft[]> {
  const { run, state } = snapshot;
  if (!run?.ending || run.pending.length > 0 || outstandingChildren(snapshot).length > 0) return [];
  if (state.undoing) return afterUndoing(snapshot, engine, state.undoing);
  const { ending, checkpoint, readTo } = run;
  function goOn(next: unknown): Draft[] | Promise<Draft[]> {
    const resumption = { state: next, version: snapshot.manifest.version, readTo: readTo || undefined };
    if (state.revised) return conclude(snapshot, engine, 'restart', resumption);
    return [{ kind: 'checkpoint', number: checkpoint + 1, ...resumption, ...state.carried }];
  }
  if ('state' in ending) return goOn(ending.state);
  if (state.revised && 'result' in ending) return conclude(snapshot, engine, 'restart');
  if ('error' in ending) return conclude(snapshot, engine, { status: 'failed', error: ending.error });

  const { result, ifMessaged } = ending;
  const wrong = await wrongFiles(engine, snapshot.id, result, 'result');
  if (wrong) return conclude(snapshot, engine, { status: 'failed', error: { code: 'unknown_file', message: wrong } });
  const last = await review(snapshot, engine, `${checkpoint}:review`, result);
  if (ifMessaged === undefined || last[0]?.kind !== 'ended' || last[0].error) return last;
  // From the ledger and not the state, since an unread message may be older than the last checkpoint.
  const filter = { kind: 'message', after: readTo, limit: 1 } as const;
  const unread = await entriesOf(engine, snapshot.id, filter);
  return unread.length > 0 ? goOn(ifMessaged) : last;
}

function completion(result: unknown): Draft {
  return { kind: 'ended', status: 'completed', result };
}

/** A reviewed mission ends with the result that the reviewer saw, whatever a replay or policy might say since. */
async function review(snapshot: Snapshot, engine: Engine, step: string, data: unknown): Promise<Draft[]> {
  const { settledWait } = snapshot.state.step(step);
  if (settledWait) {
    const { error } = outcomeOf(settledWait);
    return error ? conclude(snapshot, engine, { status: 'failed', error }) : [completion(settledWait.data)];
  }
  const { requester, constraints, agent, input } = snapshot.started;
  const { openWaits } = snapshot.state;
  const underWay = openWaits.some((wait) => wait.step === step);
  if (!(underWay || constraints.requireReview || needsReview(engine.policy, agent, input, data))) {
    return [completion(data)];
  }
  if (openWaits.length > 0) return [];
  const asker = constraints.requireReview ? `${nameOf(requester)} asked` : 'Policy asks';
  const reason = `${asker} for the result of ${agent} to be reviewed.`;
  const { when: _when, ...rule } = engine.policy.review;
  return [await openWait(engine, snapshot, { kind: 'approval', label: 'review', reason, data, ...rule }, { step })];
}
