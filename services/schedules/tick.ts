/** What becomes of a schedule's ticks. Each is decided under the schedule's row lock, and committed with its mission. */
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import { ALERT_AGENT, ALERTER, type ScheduleAlert } from '../../domain/schedules/alert.ts';
import type { ScheduleSpec } from '../../domain/schedules/settings.ts';
import { whyNotDue } from '../../domain/schedules/times.ts';
import type { TickReply } from '../../domain/workflow.ts';
import { admit } from '../identity/identify.ts';
import { checkSubmission, submitMission } from '../missions/submit.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { findSchedule, markRemoved } from '../store/deployment/schedules.ts';
import { findOpenRun, findTick, listQueued, saveTick, type TickResult } from '../store/queries/ticks.ts';

const MAX_QUEUED = 100;

/** Safe to repeat: the schedule's name and the nominal time are the key against repeats. */
export function receiveTick(db: Database, name: string, atMs: number): Promise<TickReply> {
  return transaction(db, async (tx) => {
    const schedule = await findSchedule(tx, name, { lock: true });
    if (!schedule) return markRemoved(tx, name).then(() => ({ outcome: 'the schedule was removed' }));
    const earlier = await findTick(tx, name, atMs);
    const ignored = !earlier && (schedule.pause ? 'the schedule is paused' : whyNotDue(schedule.spec, atMs));
    if (ignored) return { outcome: ignored };
    const { outcome, missionId } =
      earlier || (await record(tx, schedule.spec, atMs, await decide(tx, schedule.spec, atMs)));
    return { outcome, missionId };
  });
}

/** Starts the oldest queued tick, if its turn has come. */
export function startQueued(db: Database, name: string): Promise<void> {
  return transaction(db, async (tx) => {
    const { spec, pause } = (await findSchedule(tx, name, { lock: true })) ?? {};
    const [atMs] = await listQueued(tx, name);
    if (!spec || pause || atMs === undefined || (await runInTheWay(tx, spec))) return;
    await record(tx, spec, atMs, await start(tx, spec, atMs));
  });
}

/** The open mission beside which the schedule may not start another. */
export async function runInTheWay(tx: Database, { name, overlap }: ScheduleSpec): Promise<string | undefined> {
  return overlap === 'allow' ? undefined : findOpenRun(tx, name);
}

/** Submits the schedule's mission. A refusal is a result, since trying again would not change it. */
export async function start(tx: Database, spec: ScheduleSpec, atMs: number): Promise<TickResult> {
  const labels = { ...spec.submission.labels, schedule: spec.name, tick: new Date(atMs).toISOString() };
  try {
    const { caller } = await admit(tx, spec.as);
    const { id } = await submitMission(tx, caller, { ...spec.submission, labels });
    return { outcome: 'started', missionId: id };
  } catch (error) {
    if (error instanceof Problem) return { outcome: 'failed', reason: error.message };
    throw error;
  }
}

/** Why a tick would fail if it came now. */
export async function foreseenFailure(db: Database, { as, submission }: ScheduleSpec): Promise<string | undefined> {
  try {
    await checkSubmission(db, (await admit(db, as)).caller, submission);
  } catch (error) {
    if (error instanceof Problem) return error.message;
    throw error;
  }
}

async function decide(tx: Database, spec: ScheduleSpec, atMs: number): Promise<TickResult> {
  if (clock.now() - atMs > toMs(spec.catchUp))
    return { outcome: 'missed', reason: `No worker took the tick within its catch-up window of ${spec.catchUp}.` };
  const open = await runInTheWay(tx, spec);
  if (spec.overlap !== 'queue')
    return open ? { outcome: 'skipped', reason: `Mission ${open} was still open.` } : start(tx, spec, atMs);
  const { length } = await listQueued(tx, spec.name);
  if (length >= MAX_QUEUED) return { outcome: 'failed', reason: `${MAX_QUEUED} earlier ticks were still queued.` };
  return open || length > 0 ? { outcome: 'queued' } : start(tx, spec, atMs);
}

async function record(tx: Database, spec: ScheduleSpec, atMs: number, result: TickResult): Promise<TickResult> {
  await saveTick(tx, spec.name, atMs, result);
  const { outcome, reason = '' } = result;
  if (outcome === 'failed' || outcome === 'missed')
    await alert(tx, spec.as.tenant, { schedule: spec.name, at: new Date(atMs).toISOString(), cause: reason });
  return result;
}

/** The business key keeps a schedule to one open alert a day. */
async function alert(tx: Database, tenant: string, input: ScheduleAlert): Promise<void> {
  const key = `${input.schedule} ${new Date(clock.now()).toISOString().slice(0, 10)}`;
  await submitMission(tx, { tenant, subject: ALERTER, roles: [], keyRoles: [] }, { agent: ALERT_AGENT, key, input });
}
