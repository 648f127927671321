// Fills a database with copies of three real missions, since running 100,000 would take an hour.

/** The template that mission `n` copies: 2% are blocked, 8% wait, and the rest have completed. */
const STATUS = "case when n % 50 = 0 then 'blocked' when n % 50 < 5 then 'waiting' else 'completed' end";
/** One in ten is a child of the mission before it, which then has no wait of its own. */
const IS_CHILD = 'n % 50 in (4, 14, 24, 34, 44)';
const idOf = (number) => `md5((${number})::text)::uuid::text`;

/** Each rare value belongs to ten or fewer of the oldest missions, where a search from the newest finds it last. */
const RARE = 'n <= 10';

const PLAN = (count) => `
  create table plan as
  select n, ${idOf('n')} as id, ${idOf('-n')} as wait_id, ${STATUS} as status,
    case when ${IS_CHILD} then array[${idOf('n - 1')}] else '{}' end as leaders,
    case when ${RARE} then 'retired' else 'agent-' || n % 7 end as agent,
    case when ${RARE} then '0' else (1 + n * 3 / ${count + 1})::text end as version,
    case when ${RARE} then 'rare' when n % 11 = 0 then 'busy' else 'user-' || n % 997 end as requester,
    case when ${RARE} then 'team:rare' else 'team:' || n % 3 end as label,
    case when n % 3 = 0 then 'nightly' else 'INV-' || n end as key,
    case when n = 50 then 'outcome_unknown' when n % 50 = 0 then 'retries_spent' end as cause,
    case when n % 50 = 0 then 'role:operator' when ${RARE} then 'role:legal' else 'role:finance' end as owner,
    now() - interval '90 days' * (1 - n::float8 / ${count}) as at,
    json_build_object('invoice', 'INV-' || n, 'goal', concat_ws(' ',
      'Please check the invoice of', case when ${RARE} then 'Müller' else 'customer' || n % 5003 end,
      case when n <= ${count / 20} then 'at Oldcorp' end,
      case when n % 2 = 0 then 'and refund it.' else 'and archive it.' end,
      (select string_agg(translate((abs(hashint4(n * 20 + k)) % 20000)::text, '0123456789', 'aeioustrnl'), ' ')
        from generate_series(1, 20) as k)
    )) as input
  from generate_series(1, ${count}) as n`;

const HAS_WAIT = 'plan.n % 50 <> 3';

const MISSIONS = `
  insert into missions (id, tenant, agent, version, manifest, execution, thread_id, requester, readers, labels, business_key,
    parent_id, ancestors, leaders, status, head, budget, created_at, updated_at, ended_at, expiry_due_at)
  select plan.id, tenant, plan.agent, plan.version, manifest, execution, plan.id, plan.requester, '{role:audit}',
    array[label], plan.key, plan.leaders[1], plan.leaders, plan.leaders, status, head, budget, at, at,
    case when ended_at is not null then at end, expiry_due_at
  from plan join missions using (status) order by n`;

const ENTRIES = `
  insert into entries (mission_id, seq, kind, at, key, wait_id, body, marked)
  select plan.id, seq, kind, plan.at, entries.key, case when entries.wait_id is not null and ${HAS_WAIT} then plan.wait_id end,
    case when seq = 1 then jsonb_set(body::jsonb, '{input}', input::jsonb)::text
      else replace(body, coalesce(entries.wait_id, ''), plan.wait_id) end,
    marked
  from plan join missions using (status) join entries on mission_id = missions.id
  where missions.id = any($1) order by n, seq`;

const NEVER = Number.MAX_SAFE_INTEGER;

/** One in 25 of the waits for people is past its deadline. */
const WAITS = `
  insert into waits (id, mission_id, tenant, status, cause, owners, due_ms, chased_ms)
  select wait_id, id, 'default', 'open', cause, array[owner], 
    case when n % 1250 < 50 then 0 else ${NEVER} end, ${NEVER}
  from plan where status <> 'completed' and ${HAS_WAIT} order by n`;

/** `templates` must be the only missions: one completed, one waiting and one blocked. It writes no search terms. */
export async function storeCopies(sql, templates, count) {
  await sql(PLAN(count));
  await sql(`${MISSIONS}; ${ENTRIES.replace('$1', `'{${templates.map(({ id }) => id)}}'`)}; ${WAITS}; drop table plan`);
}
