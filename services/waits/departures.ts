import { sql } from 'kysely';
import { toMs } from '../../domain/base/duration.ts';
import type { Draft } from '../../domain/ledger/entry.ts';
import { outline } from '../../domain/ledger/outline.ts';
import { isSame } from '../../domain/waits/approved-input.ts';
import { handedOver } from '../../domain/waits/owners.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { resolveOwners } from '../identity/identify.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { runOwnCommand } from '../missions/command.ts';
import type { Database } from '../store/db/database.ts';
import { loadRows } from '../store/ledger/bodies.ts';
import { findWaitRows, readWaits } from '../store/queries/waits.ts';
import { type Departure, finishDepartures, leaseDepartures, noteMissedDepartures } from '../store/queues/departures.ts';
import { withBars } from './bars.ts';
import { pruneDelegations } from './delegations.ts';
import { readHolders } from './holders.ts';

const POLL_MS = 1000;
const TIDY_INTERVAL_MS = toMs('10m');
const BATCH = 200;
const LEASE_MS = 15_000;

/** Starts the loops that hand over the waits of people who have left, and that delete expired delegations. */
export function startAbsence(db: Database, log: Log, providedRoles: string[]): { stop(): Promise<void> } {
  const loops = [
    new Loop('handing over the waits of leavers', POLL_MS, log, () => handOverWaits(db, providedRoles)),
    new Loop('looking for leavers who own waits', TIDY_INTERVAL_MS, log, () => noteMissedDepartures(db)),
    new Loop('pruning delegations', TIDY_INTERVAL_MS, log, () => pruneDelegations(db)),
  ];
  return { stop: async () => void (await Promise.all(loops.map((loop) => loop.stop()))) };
}

/** Handles a batch of departures, and says whether more may be due. Each wait is one commit, which is safe to repeat. */
export async function handOverWaits(db: Database, providedRoles: string[] = []): Promise<boolean> {
  const due = await leaseDepartures(db, BATCH, LEASE_MS);
  const failures: unknown[] = [];
  for (const tenant of new Set(due.map((departure) => departure.tenant))) {
    const departures = due.filter((departure) => departure.tenant === tenant);
    const gone = departures.filter(({ back }) => !back);
    const principals = gone.flatMap(({ subject, roles }) => [
      `user:${subject}`,
      ...roles.map((role) => `role:${role}`),
    ]);
    const { rows } = await sql<{ id: string; missionId: string }>`
      select id, mission_id as "missionId" from waits
      where tenant = ${tenant} and status = 'open' and cause is null and owners && ${[...new Set(principals)]}::text[]
      order by position`.execute(db);
    const before = failures.length;
    for (const wait of rows) {
      await runOwnCommand(db, wait.missionId, (tx) => handOver(tx, tenant, wait, gone, providedRoles)).catch((error) =>
        failures.push(error),
      );
    }
    if (failures.length === before) await finishDepartures(db, tenant, departures);
  }
  if (failures.length > 0) throw failures[0];
  return due.length === BATCH;
}

async function handOver(
  tx: Database,
  tenant: string,
  row: { id: string },
  departures: Departure[],
  providedRoles: string[],
): Promise<Draft[]> {
  const [stored] = await readWaits(tx, [row], outline);
  if (stored?.status !== 'open') return [];
  const wait = await withBars(tx, stored);
  const leavers = departures.filter(
    ({ subject, roles }) =>
      wait.owners.includes(`user:${subject}`) || roles.some((role) => wait.owners.includes(`role:${role}`)),
  );
  const left = departures.map(({ subject }) => subject);

  const named = new Map<string, string[]>();
  const names: Record<string, string> = Object.fromEntries(leavers.map(({ subject, name }) => [subject, name]));
  for (const entry of await ruleOf(tx, wait)) {
    const found = await resolveOwners(tx, { tenant, subject: wait.requester ?? '' }, [entry]);
    named.set(entry, found.owners);
    Object.assign(names, found.names);
  }
  const holders = await readHolders(tx, tenant, [...wait.owners, ...[...named.values()].flat()], providedRoles);
  for (const [role, subjects] of holders)
    holders.set(
      role,
      subjects.filter((subject) => !left.includes(subject)),
    );

  const next = handedOver(wait, { left, named, holders });
  if (isSame(next.owners, wait.owners) && isSame(next.needs, wait.needs)) return [];
  const who = leavers.map(({ name }) => name);
  const reason = `${who.slice(0, 5).join(', ')}${who.length > 5 ? ' and others' : ''} ${who[1] ? 'have' : 'has'} left.`;
  const subjects = leavers.map(({ subject }) => subject);
  return [{ kind: 'wait.reassigned', waitId: wait.id, ...next, names, reason, left: subjects, by: 'Godwit' }];
}

/** The wait's `from`, as it was written. */
async function ruleOf(tx: Database, wait: Wait): Promise<string[]> {
  const [opening] = await findWaitRows(tx, [wait]);
  const [from] = await loadRows(tx, opening ? [opening] : [], (entry) =>
    entry.kind === 'wait.opened' ? entry.from : [],
  );
  return from ?? [];
}
