import pg from 'pg';

/** Each thing in the schema that code may rely on, and the table whose writes it can refuse, if any. */
const SCHEMA = `
  select table_name::text as table, column_name::text as name, case when is_nullable = 'NO' and column_default is null and is_identity = 'NO' then table_name::text end as restricts,
    concat_ws(' ', 'column', table_name || '.' || column_name, udt_name, character_maximum_length, is_nullable, column_default) as what
  from information_schema.columns where table_schema = 'public'
  union all
  select null, null, tablename::text, 'unique index ' || indexdef from pg_indexes where schemaname = 'public' and indexdef like 'CREATE UNIQUE%'
  union all
  select null, null, (case when contype = 'f' and confdeltype in ('a', 'r') then confrelid else conrelid end)::regclass::text,
    'constraint ' || conrelid::regclass || ' ' || pg_get_constraintdef(oid)
  from pg_constraint where connamespace = 'public'::regnamespace and contype in ('c', 'f', 'x')`;

/** How each of these migrations would break code that was written for the schema before it. Nothing is committed. */
export async function breachesOf(url, migrations) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    await client.query('begin');
    const breaches = [];
    let before = (await client.query(SCHEMA)).rows;
    for (const statements of migrations) {
      for (const statement of statements) await client.query(statement);
      const after = (await client.query(SCHEMA)).rows;
      const tables = new Set(before.flatMap(({ table }) => table ?? []));
      // A query that joins the two tables, and does not qualify that name, would fail.
      const names = new Set(before.map(({ name }) => name));
      const ambiguous = onlyIn(after, before).filter(({ table, name }) => tables.has(table) && names.has(name));
      breaches.push(
        ...ambiguous.map(({ what }) => `reuses a name: ${what}`),
        ...onlyIn(before, after).map(({ what }) => `removes or changes: ${what}`),
        ...onlyIn(after, before).flatMap(({ what, restricts }) => (tables.has(restricts) ? `restricts: ${what}` : [])),
      );
      before = after;
    }
    return breaches;
  } finally {
    await client.query('rollback');
    await client.end();
  }
}

const onlyIn = (these, those) => these.filter(({ what }) => !those.some((other) => other.what === what));
