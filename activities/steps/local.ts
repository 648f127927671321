import type { RequestOf } from '../../agents/runner/request.ts';
import type { Failure } from '../../domain/base/failure.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { Draft, DraftOf } from '../../domain/ledger/entry.ts';
import { playsRole } from '../../domain/ledger/kinds.ts';
import { labelsAddedBy, newLabels } from '../../domain/mission/label.ts';
import { deliverFact } from '../../services/missions/deliver-fact.ts';
import type { Database } from '../../services/store/db/database.ts';
import { append } from '../../services/store/ledger/append.ts';
import { readLabels } from '../../services/store/ledger/labels.ts';
import { collectEntries } from '../../services/store/ledger/read.ts';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import { openBlock } from '../advance/open-wait.ts';
import type { Decision } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';
import { currentRequester } from '../cache/requester.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { playValue } from '../evaluation/play-back.ts';

/** Records the steps that need neither a call nor a wait, in the order asked. */
export async function recordLocalSteps(snapshot: Snapshot, engine: Engine): Promise<Decision> {
  const { stallTimeoutMs } = engine.settings;
  const drafts: Draft[] = [];
  for (const request of snapshot.run?.pending.filter((each) => playsRole(each, 'local')) ?? []) {
    const { kind, ref } = request;
    const played = kind === 'value' && engine.evaluation && playValue(engine.evaluation, snapshot, request);
    if (played) drafts.push(played);
    else if (kind === 'fact') {
      const { expectedHead, deliverTo } = request.input;
      // These two start a commit: one must see the steps before it in the ledger, and the other has its own transaction.
      if ((expectedHead !== undefined || deliverTo) && drafts.length > 0) break;
      const error = unknownUndo(snapshot, request) ?? (await conflict(snapshot, engine, request));
      if (deliverTo && !error && !engine.evaluation) return delivery(snapshot, engine, request, deliverTo);
      drafts.push(toFact(snapshot, request, error));
    } else if (kind === 'label') {
      // It reads the mission's row, which must show the labels of the steps before it.
      if (drafts.length > 0) break;
      drafts.push(await toLabel(snapshot, engine, request));
    } else if (kind === 'value') {
      // The function of `ctx.step` runs once, however often this rule is asked.
      const outcome = await withTimeout(stallTimeoutMs, request.compute());
      const reason = `The function of step ${ref.step} did not return within ${stallTimeoutMs} ms.`;
      if (outcome === TIMED_OUT) {
        await snapshot.run?.remote?.confirm();
        return [...drafts, openBlock({ cause: 'stalled', reason })];
      }
      drafts.push({ kind, ...ref, ...outcome });
    } else drafts.push({ kind: kind satisfies 'observation' | 'view', ...ref, result: request.input } as Draft);
  }
  return drafts;
}

function toFact({ manifest }: Snapshot, { ref, input }: RequestOf<'fact'>, error?: Failure): DraftOf<'fact'> {
  const { value, ...terms } = input;
  // Only the planner can redo work. Any other agent would restart, and reach the same commit for ever.
  if (!manifest.facts) terms.revises = undefined;
  const outcome = error ? { error, from: terms.from, branch: terms.branch } : { result: value, ...terms };
  return { kind: 'fact', ...ref, ...outcome };
}

async function toLabel({ id }: Snapshot, engine: Engine, { ref, input }: RequestOf<'label'>): Promise<Draft> {
  const present = await withDbRetry(engine, (db) => readLabels(db, id));
  const labels = newLabels(present, input);
  if (labels instanceof Problem)
    return { kind: 'label', ...ref, error: { code: labels.code, message: labels.message } };
  return { kind: 'label', ...ref, labels, result: { ...present, ...labels } };
}

function unknownUndo({ manifest }: Snapshot, { input: { compensate } }: RequestOf<'fact'>): Failure | undefined {
  if (!compensate || manifest.tools.some(({ name }) => name === compensate.tool)) return undefined;
  return { code: 'unknown_tool', message: `The compensation ${compensate.tool} is not one of this agent's tools.` };
}

async function conflict({ id }: Snapshot, engine: Engine, { input }: RequestOf<'fact'>): Promise<Failure | undefined> {
  const after = input.expectedHead;
  if (after === undefined) return undefined;
  const filter = { kind: ['fact', 'message', 'event'], after, limit: 1 } as const;
  const [newer] = await withDbRetry(engine, (db) =>
    collectEntries(db, id, filter, (entry) =>
      (entry.kind === 'fact' && entry.error) || labelsAddedBy(entry) ? undefined : entry,
    ),
  );
  if (!newer) return undefined;
  const message = `The ledger has moved on from ${after}: entry ${newer.seq} is a new ${newer.kind}.`;
  return { code: 'conflict', message };
}

/** If the receiver refuses the fact, the refusal is recorded as the step's error. */
async function delivery(snapshot: Snapshot, engine: Engine, request: RequestOf<'fact'>, to: string) {
  const { id: missionId, head: expectedHead } = snapshot;
  const requester = await currentRequester(engine, snapshot, true);
  return (db: Database) =>
    deliverFact(db, { missionId, expectedHead, fact: toFact(snapshot, request), to, requester }).catch((error) => {
      if (!(error instanceof Problem)) throw error;
      const refused = toFact(snapshot, request, { code: error.code, message: engine.redact(error.message) });
      return append(db, missionId, [refused], { expectedHead });
    });
}
