/** What operators can see of schedules, and do to them. */
import { clock } from '../../domain/base/clock.ts';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller, requireRole } from '../../domain/identity/identity.ts';
import type { Schedule, Tick } from '../../domain/schedules/schedule.ts';
import { nextTimes } from '../../domain/schedules/times.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { findSchedule, type LiveSchedule, readSchedules, setPaused } from '../store/deployment/schedules.ts';
import { recordChanges } from '../store/queries/changes.ts';
import { findLastFailure, readTicks, saveTick } from '../store/queries/ticks.ts';
import { foreseenFailure, runInTheWay, start } from './tick.ts';

const RUNS_SHOWN = 5;

export type Unlinked = Omit<Schedule, 'links'>;

export async function listSchedules(db: Database, caller: Caller, query: PageQuery): Promise<Page<Unlinked>> {
  requireRole(caller, 'operator', 'admin');
  const stored = await readSchedules(db, caller.tenant, query.limit + 1, query.cursor);
  const { items, nextCursor } = toPage(stored, query.limit, ({ name }) => name);
  const described: Unlinked[] = [];
  for (const schedule of items) described.push(await describe(db, schedule));
  return { items: described, nextCursor };
}

export async function getSchedule(db: Database, caller: Caller, name: string): Promise<Unlinked> {
  return describe(db, await visible(db, caller, name));
}

export async function listTicks(db: Database, caller: Caller, name: string, query: PageQuery): Promise<Page<Tick>> {
  await visible(db, caller, name);
  return readTicks(db, name, query);
}

/** Takes effect at the commit: a tick that Temporal still sends does nothing. */
export async function setSchedulePaused(db: Database, caller: Caller, name: string, paused: boolean, reason?: string) {
  await setPaused(db, (await visible(db, caller, name)).spec, paused, actorOf(caller), reason);
}

/** Runs it even while it is paused, or on a day off. If its overlap rule forbids that, returns the mission that is open. */
export function runSchedule(db: Database, caller: Caller, name: string): Promise<{ id: string; existing?: true }> {
  return transaction(db, async (tx) => {
    const { spec } = await visible(tx, caller, name, { lock: true });
    const open = await runInTheWay(tx, spec);
    if (open) return { id: open, existing: true };
    const atMs = Math.floor(clock.now());
    const result = await start(tx, spec, atMs);
    if (!result.missionId) throw new Problem('conflict', `${name} cannot start its mission. ${result.reason}`);
    await saveTick(tx, name, atMs, result, caller.subject);
    const details = { missionId: result.missionId };
    await recordChanges(tx, caller.tenant, actorOf(caller), [{ kind: 'schedule.run', target: name, details }]);
    return { id: result.missionId };
  });
}

async function visible(db: Database, caller: Caller, name: string, options?: { lock: boolean }) {
  requireRole(caller, 'operator', 'admin');
  const schedule = await findSchedule(db, name, options);
  if (schedule?.spec.as.tenant !== caller.tenant) throw new Problem('not_found', `There is no schedule ${name}.`);
  return schedule;
}

async function describe(db: Database, { name, spec, pause, syncError }: LiveSchedule): Promise<Unlinked> {
  const { cron, every, zone, overlap, catchUp, submission } = spec;
  const next = pause ? [] : nextTimes(spec, clock.now(), RUNS_SHOWN);
  return {
    ...{ name, agent: submission.agent, input: submission.input, requester: spec.as.subject },
    ...{ cron, every, zone, workingDays: Boolean(spec.calendar), overlap, catchUp },
    paused: Boolean(pause),
    pause,
    problem: syncError ?? (await foreseenFailure(db, spec)) ?? (await findLastFailure(db, name)),
    nextRuns: next.map((at) => new Date(at).toISOString()),
    lastRuns: (await readTicks(db, name, { limit: RUNS_SHOWN })).items,
  };
}
