import pg from 'pg';

/** The rows of one statement, on a connection of its own. */
export async function query(url, text, values) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}
