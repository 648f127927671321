// The one way in for outside systems. An adapter verifies a request, and translates it to commands. This commits them.
import { sql } from 'kysely';
import { fingerprint } from '../../domain/base/json.ts';
import { PROBLEM_STATUS, Problem } from '../../domain/base/problem.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { lockKeys } from '../store/queries/business-keys.ts';
import { readReplies, storeReplies } from '../store/queues/idempotency-keys.ts';

export interface Source {
  tenant: string;
  /** Such as `trigger:alerts`. Each source has repeat keys of its own. */
  name: string;
  /** How long a repeat key holds, if that is less than an idempotency key's 30 days. */
  rememberMs?: number;
}

export interface InboundCommand<Reply> {
  /** The same each time that the sender repeats it. */
  repeatKey: string;
  /** The business key that `run` uses, if any. */
  key?: string;
  /** An ordinary command, as a verified caller. Its reply is stored, so that holds ids and no content. */
  run(tx: Database): Promise<Reply>;
}

export type Taken<Reply> = { reply: Reply; repeat: boolean } | { refusal: Problem };

/**
 * Runs commands in order, each at most once, in one transaction, so a crash leaves none of them done. A refused command
 * writes nothing, stops no other, and is tried afresh if it comes again. Acknowledge the request after the commit.
 */
export function takeIn<Reply extends object>(
  db: Database,
  source: Source,
  commands: InboundCommand<Reply>[],
): Promise<Taken<Reply>[]> {
  const owner = { tenant: source.tenant, subject: source.name };
  const storedKey = ({ repeatKey }: InboundCommand<Reply>) => fingerprint([source.name, repeatKey]);
  return transaction(db, async (tx) => {
    // Two requests may hold the same items in different orders, so all that they could share is locked first.
    await lockKeys(tx, source.tenant, [...commands.map(storedKey), ...commands.flatMap(({ key }) => key ?? [])]);
    const earlier = await readReplies<Reply>(tx, owner, commands.map(storedKey), source.rememberMs);

    const done = new Map<string, Reply>();
    const taken: Taken<Reply>[] = [];
    for (const command of commands) {
      const key = storedKey(command);
      const reply = earlier.get(key) ?? done.get(key);
      const outcome = reply ? { reply, repeat: true } : await attempt(tx, () => command.run(tx));
      if (!reply && 'reply' in outcome) done.set(key, outcome.reply);
      taken.push(outcome);
    }
    if (done.size > 0) await storeReplies(tx, owner, done);
    return taken;
  });
}

/** Runs a command inside a transaction. If it is refused, it writes nothing, and the transaction goes on. */
export async function attempt<Reply>(tx: Database, command: () => Promise<Reply>): Promise<Taken<Reply>> {
  await sql`savepoint command`.execute(tx);
  const outcome = await command().then(
    (reply) => ({ reply, repeat: false }),
    async (error) => {
      if (!(error instanceof Problem) || PROBLEM_STATUS[error.code] >= 500) throw error;
      await sql`rollback to savepoint command`.execute(tx);
      return { refusal: error };
    },
  );
  await sql`release savepoint command`.execute(tx);
  return outcome;
}
