import { randomUUID } from 'node:crypto';

export const marker = () => `marker-${randomUUID()}`;

/** The tables in which any row holds the text, whatever tables there are. */
export async function tablesWith(stack, text) {
  const tables = await stack.sql("select tablename from pg_tables where schemaname = 'public' order by 1");
  const selects = tables.map(
    ({ tablename }) => `select '${tablename}' as name from "${tablename}" as t where strpos(t::text, $1) > 0`,
  );
  return (await stack.sql(`${selects.join(' union ')} order by 1`, [text])).map(({ name }) => name);
}

export const childrenOf = async (stack, { id }) => (await stack.client.missions.list({ parentId: id })).items;

export const causeOf = (stack, { id }) =>
  stack.client.missions.tombstone(id).then(
    ({ cause }) => cause,
    () => 'kept',
  );
