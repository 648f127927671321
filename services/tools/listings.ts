import type { Database } from '../store/db/database.ts';

type ListingTables = { tool_listings: { server: string; body: string } };

/** Keeps what an MCP server or a host offers, for a worker that starts while it is down. */
export async function saveListing(db: Database, server: string, listing: object): Promise<void> {
  const body = JSON.stringify(listing);
  await db
    .withTables<ListingTables>()
    .insertInto('tool_listings')
    .values({ server, body })
    .onConflict((on) => on.column('server').doUpdateSet({ body }))
    .execute();
}

export async function lastListing<Listing>(db: Database, server: string): Promise<Listing | undefined> {
  const row = await db
    .withTables<ListingTables>()
    .selectFrom('tool_listings')
    .select('body')
    .where('server', '=', server)
    .executeTakeFirst();
  return row && JSON.parse(row.body);
}
