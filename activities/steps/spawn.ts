import { randomUUID } from 'node:crypto';
import type { RequestOf } from '../../agents/runner/request.ts';
import { clock } from '../../domain/base/clock.ts';
import type { Failure } from '../../domain/base/failure.ts';
import { describeErrors } from '../../domain/base/problem.ts';
import { METERS } from '../../domain/budget/budget.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { MAX_DEPTH } from '../../domain/mission/child.ts';
import { inherited } from '../../domain/mission/constraints.ts';
import type { Labels } from '../../domain/mission/label.ts';
import { describeStarters, inputErrors, type Manifest, mayStart } from '../../domain/mission/manifest.ts';
import { WITHDRAWN } from '../../domain/waits/outcome.ts';
import type { NewChild, Reply } from '../../domain/workflow.ts';
import type { NewMission } from '../../services/store/ledger/append.ts';
import { readNewChildren } from '../../services/store/ledger/family.ts';
import { readLabels } from '../../services/store/ledger/labels.ts';
import { isEnding } from '../advance/children.ts';
import type { DraftWithChild } from '../cache/live-mission.ts';
import type { Pins } from '../cache/pins.ts';
import type { Snapshot } from '../cache/replica.ts';
import { currentRequester } from '../cache/requester.ts';
import { wrongFiles } from '../calls/mission-files.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { forkForChild } from '../recovery/fork-replay.ts';

/** Bounds one commit, and one reply. */
const BATCH = 50;

/** Each child's row and first entry are committed with the step that starts it. */
export async function startChildren(snapshot: Snapshot, engine: Engine): Promise<DraftWithChild[]> {
  const { run } = snapshot;
  if (!run) return [];
  const requests = run.pendingOf('spawned').slice(0, BATCH);
  const requester = await currentRequester(engine, snapshot, true);
  const labels = await withDbRetry(engine, (db) => readLabels(db, snapshot.id));
  const wrong = await Promise.all(requests.map(({ input }) => wrongFiles(engine, snapshot.id, input.input, 'input')));

  return requests.map((request, place): DraftWithChild => {
    const { agent, detached } = request.input;
    const step = { kind: 'spawned', ...request.ref, agent } as const;
    if (run.hasCancelled(request) || (isEnding(snapshot) && !detached)) return { ...step, error: WITHDRAWN };
    const child = admit(snapshot, engine, requester, request);
    if ('code' in child) return { ...step, error: child };
    if (wrong[place]) return { ...step, error: { code: 'invalid_input', message: wrong[place] } };
    const starts = newChild(snapshot, child, request, labels);
    return {
      ...step,
      detached: detached || undefined,
      writes: mayWrite(engine, child.manifest) || undefined,
      result: { missionId: starts.id },
      starts,
    };
  });
}

type Spawn = RequestOf<'spawned'>;
type Deployed = { manifest: Manifest; hash: string };

/** Whether this agent, or any below it, has tools with effects. */
function mayWrite(engine: Engine, manifest: Manifest): boolean {
  const family = [manifest, ...descendantsOf(engine, manifest)];
  return family.some(({ tools }) => tools.some(({ effect }) => effect !== 'read'));
}

/** The agents that this one may start, directly or through others. */
export function descendantsOf({ deployment }: Engine, manifest: Manifest): Manifest[] {
  const childrenOf = ({ agents }: Manifest) => agents.flatMap((spec) => deployment.child(spec)?.manifest ?? []);
  const found = new Set(childrenOf(manifest));
  for (const each of found) for (const child of childrenOf(each)) found.add(child);
  return [...found];
}

/** A child can do nothing that its requester could not have started directly. */
function admit(snapshot: Snapshot, engine: Engine, requester: Caller, { input }: Spawn): Deployed | Failure {
  const { agents } = snapshot.manifest;
  const spec = agents.find(({ name }) => name === input.agent);
  const child = spec && engine.deployment.child(spec);
  if (!child) {
    const known = agents.map(({ name }) => name).join(', ') || 'none';
    const why = spec ? 'is no longer deployed' : `is not one of this agent's agents, which are: ${known}`;
    return { code: 'unknown_agent', message: `${input.agent} ${why}.` };
  }
  if ((snapshot.started.parent?.ancestors.length ?? 0) >= MAX_DEPTH) {
    return { code: 'too_deep', message: `Children go at most ${MAX_DEPTH} generations deep.` };
  }
  const { manifest } = child;
  if (!mayStart(requester, manifest)) return { code: 'forbidden', message: describeStarters(manifest) };
  const errors = inputErrors(manifest, input.input);
  return errors.length > 0 ? { code: 'invalid_input', message: describeErrors(errors) } : child;
}

function newChild(
  snapshot: Snapshot,
  { manifest, hash }: Deployed,
  { ref, input: asked }: Spawn,
  labels: Labels,
): NewMission {
  const { threadId, requester, keyRoles, channel, thread, quotes, parent } = snapshot.started;
  const { detached, input } = asked;
  // The parent's limits apply through the shared budget. Its cost limit is copied so that the child needs prices too.
  const limits = [manifest.budget, asked.budget ?? {}, { costUsd: snapshot.budget.costUsd }];
  const least = METERS.map((meter) => [meter, Math.min(...limits.map((limit) => limit[meter] ?? Infinity))] as const);
  return {
    id: randomUUID(),
    execution: manifest.execution,
    unlisted: manifest.specialist && !detached,
    readers: [...new Set([...manifest.access.read, ...(detached ? [] : snapshot.manifest.access.read)])],
    started: {
      ...{ kind: 'started', agent: manifest.name, version: manifest.version, manifest: hash },
      ...{ threadId, requester, keyRoles, input },
      channel,
      // A declared agent passes its thread on, since its model expects the child to know the conversation.
      ...(snapshot.manifest.declared && thread && { thread: { ...thread, open: [] }, quotes }),
      parent: {
        id: snapshot.id,
        step: ref.step,
        ancestors: [snapshot.id, ...(parent?.ancestors ?? [])],
        leaders: detached ? [] : [snapshot.id, ...(parent?.leaders ?? [])],
      },
      fork: forkForChild(snapshot),
      labels: { ...labels, ...asked.labels },
      budget: Object.fromEntries(least.filter(([, limit]) => limit < Infinity)),
      constraints: inherited(snapshot.started, detached),
    },
  };
}

/** The children whose workflows the parent's workflow has not yet started. */
export async function unlaunched(engine: Engine, { id, manifest }: Pins, launched: number): Promise<NewChild[]> {
  return manifest.agents.length > 0 ? withDbRetry(engine, (db) => readNewChildren(db, id, launched, BATCH)) : [];
}

export async function withChildren(engine: Engine, pins: Pins, launched: number, reply: Reply): Promise<Reply> {
  const children = await unlaunched(engine, pins, launched);
  if (children.length === 0) return reply;
  return children.length < BATCH
    ? { ...reply, children }
    : { ...reply, children, ended: undefined, wakeAt: clock.now() };
}
