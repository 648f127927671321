import { sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import { HISTORY, type TriggerDelivery, type TriggerItem } from '../../../domain/triggers/delivery.ts';
import type { Database } from '../db/database.ts';
import { before } from '../db/visibility.ts';

const PRUNE_BATCH = 200;

/** Adds a delivery to its trigger's history. A repeat of an item whose mission has been erased is left out. */
export async function recordDelivery(db: Database, tenant: string, { items, ...delivery }: TriggerDelivery) {
  const rows = JSON.stringify(
    items.map((item) => ({
      place: item.index,
      mission_id: item.missionIds?.[0],
      key: item.key,
      body: JSON.stringify(item),
    })),
  );
  await sql`
    with delivery as (
      insert into trigger_deliveries (tenant, trigger, verified, received_at, bytes, body)
      values (${tenant}, ${delivery.trigger}, ${delivery.status !== 'unverified'}, ${delivery.receivedAt},
        ${Buffer.byteLength(rows)}, ${JSON.stringify(delivery)})
      returning position
    )
    insert into trigger_items (delivery, place, tenant, mission_id, key, body)
    select position, place, ${tenant}, mission_id, key, body
    from delivery, json_to_recordset(${rows}) as item (place integer, mission_id text, key text, body text)
    where mission_id is null or exists (select from missions where id = mission_id for key share)`.execute(db);
}

function deliveriesOf(db: Database, tenant: string, trigger: string) {
  return db
    .selectFrom('trigger_deliveries')
    .select(['position', 'bytes', 'body'])
    .where((eb) => eb.and({ tenant, trigger }))
    .orderBy('position', 'desc');
}

export async function listTriggerDeliveries(
  db: Database,
  tenant: string,
  trigger: string,
  { limit, cursor }: PageQuery,
): Promise<Page<TriggerDelivery>> {
  const found = await deliveriesOf(db, tenant, trigger)
    .where(before('trigger_deliveries', cursor))
    .limit(limit + 1)
    .execute();
  const page = toPage(
    found,
    limit,
    ({ position }) => position,
    ({ bytes }) => bytes,
  );
  const items = new Map(page.items.map(({ position }): [string, TriggerItem[]] => [position, []]));
  const { rows } = await sql<{ delivery: string; body: string }>`
    select delivery, body from trigger_items where delivery = any(${[...items.keys()]}::bigint[]) order by place`.execute(
    db,
  );
  for (const { delivery, body } of rows) items.get(delivery)?.push(JSON.parse(body));
  return {
    ...page,
    items: page.items.map(({ position, body }) => ({ ...JSON.parse(body), items: items.get(position) })),
  };
}

export async function lastTriggerDelivery(db: Database, tenant: string, trigger: string) {
  const row = await deliveriesOf(db, tenant, trigger).limit(1).executeTakeFirst();
  return row && (JSON.parse(row.body) as Omit<TriggerDelivery, 'items'>);
}

/** Deletes a batch of the deliveries that are too old, or too many. True if more may remain. */
export async function pruneTriggerDeliveries(db: Database): Promise<boolean> {
  const { numAffectedRows } = await sql`
    delete from trigger_deliveries where position in (
      select position from trigger_deliveries where position in (
        select position from (
          select position, verified, received_at,
            row_number() over (partition by tenant, trigger, verified order by position desc) as newness
          from trigger_deliveries
        ) as ranked
        where received_at < ${clock.iso(-HISTORY.ms)}
          or newness > case when verified then ${HISTORY.deliveries}::int else ${HISTORY.unverified}::int end
      )
      limit ${PRUNE_BATCH} for update skip locked
    )`.execute(db);
  return Number(numAffectedRows) === PRUNE_BATCH;
}
