import { sql } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import { ABORT_KEY, CANCEL_KEY } from '../../../domain/ledger/kinds.ts';
import type { Ticket } from '../../../domain/limits/dispatch.ts';
import type { Database } from '../db/database.ts';
import { fromNow } from '../queues/outbox.ts';

export interface QueuedCall {
  queue: string;
  missionId: string;
  step: string;
}

type TicketRef = Pick<Ticket, 'missionId' | 'step'>;

/** How long a waiting ticket lasts without renewal, and how long a called one has to come before it is called again. */
export const TICKET_LEASE_MS = 2000;

/** The most tickets of one queue that are looked at. */
const FRONT = 100;

/** Needs `tickets` and its row of `missions`. A compensation's ticket is younger than the cancel that it follows. */
export const IS_MOOT = sql<boolean>`(
  missions.status = 'paused' or num_nulls(missions.ended_at) = 0 or exists (
    select from entries where entries.mission_id = tickets.mission_id
      and key = any(array[tickets.step, ${CANCEL_KEY}, ${ABORT_KEY}]) and (key = tickets.step or at > tickets.since)
  )
)`;

/** Adds a ticket, or changes the state of the one that the call has. Returns since when the call has been queued. */
export async function putTicket(
  db: Database,
  { queue, missionId, step }: QueuedCall,
  state: Ticket['state'],
  since: string,
  until?: string,
): Promise<string> {
  const { rows } = await sql<{ since: Date }>`
    insert into tickets (mission_id, step, queue, state, since, due_at, until)
    values (${missionId}, ${storable(step)}, ${queue}, ${state}, ${since}, ${fromNow(TICKET_LEASE_MS)}, ${until ?? null})
    on conflict (mission_id, step) do update
      set queue = excluded.queue, state = excluded.state, due_at = excluded.due_at, until = excluded.until, missed = 0
    returning since`.execute(db);
  return rows[0]?.since.toISOString() ?? since;
}

export async function renewTickets(db: Database, calls: QueuedCall[]): Promise<void> {
  const [missionIds, steps] = [calls.map(({ missionId }) => missionId), calls.map(({ step }) => storable(step))];
  await sql`
    update tickets set state = 'waiting', missed = 0, due_at = ${fromNow(TICKET_LEASE_MS)}
    where (mission_id, step) in (
      select mission_id, step from tickets join unnest(${missionIds}::text[], ${steps}::text[]) as own (mission_id, step)
        using (mission_id, step)
      where state <> 'parked' for update of tickets skip locked
    )`.execute(db);
}

/** The front of each of these queues, oldest first. The recursion finds the queues in use without reading their tickets. */
export async function readFronts(db: Database, queues: string[]): Promise<Ticket[]> {
  const { rows } = await sql<Ticket>`
    with recursive used (name) as (
      select min(queue) from tickets
      union all
      select (select min(queue) from tickets where queue > name) from used where name is not null
    )
    select position, queue, mission_id as "missionId", step, state, missed, due_at < now() as overdue,
      case when state = 'waiting' and due_at >= now() then false
        else (select ${IS_MOOT} from missions where id = tickets.mission_id) end as moot
    from used, lateral (select * from tickets where queue = name order by position limit ${FRONT}) as tickets
    where name = any(${queues})
    order by position`.execute(db);
  return rows;
}

/** Wakes the missions of tickets that no activity holds. A ticket that another worker has just called is left alone. */
export async function callTickets(db: Database, tickets: TicketRef[]): Promise<void> {
  await sql`
    with changed as (
      update tickets set state = 'called', missed = missed + 1, due_at = ${fromNow(TICKET_LEASE_MS)}
      where ${unattended(tickets)} returning mission_id
    ) ${WAKE_CHANGED}`.execute(db);
}

/** Each mission is woken, so that a call that is still wanted queues again. */
export async function dropTickets(db: Database, tickets: TicketRef[]): Promise<void> {
  await sql`
    with changed as (delete from tickets where ${unattended(tickets)} returning mission_id) ${WAKE_CHANGED}`.execute(
    db,
  );
}

/** Releases the calls that wait for a limit that is not among `queues`, because it has been removed. */
export async function dropOtherTickets(db: Database, queues: string[]): Promise<void> {
  await sql`
    with changed as (delete from tickets where queue <> all(${queues}) returning mission_id) ${WAKE_CHANGED}`.execute(
    db,
  );
}

export async function readTicketsOf(db: Database, missionId: string) {
  const { rows } = await sql<{ step: string; queue: string; parked: boolean; since: Date; until: Date | null }>`
    select step, queue, state = 'parked' as parked, since, until from tickets where mission_id = ${missionId}`.execute(
    db,
  );
  return rows;
}

const WAKE_CHANGED = sql`
  insert into outbox (mission_id, tenant, seq, topic)
  select id, tenant, head, 'wake' from missions
  where id in (select mission_id from changed) and num_nulls(ended_at) = 1 and status <> 'paused'`;

function unattended(tickets: TicketRef[]) {
  const [missionIds, steps] = [tickets.map(({ missionId }) => missionId), tickets.map(({ step }) => step)];
  return sql`(mission_id, step) in (
    select mission_id, step from tickets join unnest(${missionIds}::text[], ${steps}::text[]) as named (mission_id, step)
      using (mission_id, step)
    where state = 'parked' or due_at < now() for update of tickets skip locked
  )`;
}

export async function removeTicket(db: Database, missionId: string, step: string): Promise<void> {
  await sql`delete from tickets where mission_id = ${missionId} and step = ${storable(step)}`.execute(db);
}

/** Calls the oldest parked tickets of these queues, or drops those that are moot. False if there were none. */
export async function callOldest(db: Database, queues: string[], count: number): Promise<boolean> {
  const { rows } = await sql<TicketRef & { moot: boolean }>`
    select mission_id as "missionId", step, ${IS_MOOT} as moot from tickets join missions on id = mission_id
    where queue = any(${queues}) and state = 'parked' order by tickets.position limit ${count}`.execute(db);
  const [moot, wanted] = [rows.filter(({ moot }) => moot), rows.filter(({ moot }) => !moot)];
  if (moot.length > 0) await dropTickets(db, moot);
  if (wanted.length > 0) await callTickets(db, wanted);
  return rows.length > 0;
}
