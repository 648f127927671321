import type { Draft, EntryOf } from '../../domain/ledger/entry.ts';
import { isFinal } from '../../domain/ledger/phase.ts';
import { type CompensationReport, type Restart, type Stop, tasksDone } from '../../domain/mission/compensation.ts';
import { openBlock } from '../advance/open-wait.ts';
import { outlinesOf } from '../cache/outlines.ts';
import type { Snapshot } from '../cache/replica.ts';
import type { Engine } from '../engine.ts';
import { planUndoing } from './compensation-plan.ts';

/** The entry that follows a stop or a restart: an `undoing` if there is work to undo, or else the end or a checkpoint. */
export async function conclude(
  snapshot: Snapshot,
  engine: Engine,
  next: Stop | Restart,
  from = snapshot.state.resumption,
): Promise<Draft[]> {
  const { undoing, checkpoint, carried } = snapshot.state;
  if (isFinal(undoing)) return afterUndoing(snapshot, engine, undoing);
  const number = checkpoint + 1;
  const plan = await planUndoing(snapshot, engine, next === 'restart' ? 'voided' : 'all');
  const { tasks, notUndone, omitted } = plan;

  if (next === 'restart') {
    const start = { number, ...from, ...carried };
    return [
      tasks.length + notUndone.length > 0
        ? { kind: 'undoing', ...start, status: 'running', ...plan }
        : { kind: 'checkpoint', ...start },
    ];
  }
  if (tasks.length > 0) return [{ kind: 'undoing', number, ...next, ...plan, ...carried }];
  return [
    { kind: 'ended', ...next, compensation: notUndone.length > 0 ? { undone: [], notUndone, omitted } : undefined },
  ];
}

/** Ends the mission or restarts it. Before a restart, an operator must accept whatever could not be undone. */
export async function afterUndoing(snapshot: Snapshot, engine: Engine, undoing: EntryOf<'undoing'>): Promise<Draft[]> {
  const { state } = snapshot;
  const compensation = await report(snapshot, engine, undoing);
  if (isFinal(undoing)) return [{ kind: 'ended', status: undoing.status, error: undoing.error, compensation }];

  const step = `${undoing.number}:standing`;
  if (state.step(step).retried || compensation.notUndone.length === 0) {
    return [{ kind: 'checkpoint', number: undoing.number + 1, ...state.resumption, ...state.carried }];
  }
  if (state.openWaits.length > 0) return [];
  const names = [...new Set(compensation.notUndone.map(({ name }) => name))].join(', ');
  const reason = `Work that no longer holds could not be undone: ${names}. Put it right by hand, then retry to go on.`;
  return [openBlock({ cause: 'effect_stands', reason, data: compensation }, step)];
}

async function report({ id }: Snapshot, engine: Engine, undoing: EntryOf<'undoing'>): Promise<CompensationReport> {
  const calls = await outlinesOf(engine, id, { kind: 'tool', after: undoing.seq });
  const undone: CompensationReport['undone'] = [];
  const failed: CompensationReport['notUndone'] = [];
  for (const { task, call } of tasksDone(undoing, calls)) {
    const { step, name, tool } = task;
    const error = call ? call.error : { code: 'not_run', message: `The mission was given up before ${tool} ran.` };
    if (error) failed.push({ step, name, code: error.code, message: error.message });
    else undone.push({ step, name });
  }
  return { undone, notUndone: [...failed, ...undoing.notUndone], omitted: undoing.omitted };
}
