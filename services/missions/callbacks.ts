import { createHmac, timingSafeEqual } from 'node:crypto';
import { clock } from '../../domain/base/clock.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import type { Draft } from '../../domain/ledger/entry.ts';
import { callbackKey } from '../../domain/ledger/kinds.ts';
import { outline } from '../../domain/ledger/outline.ts';
import type { Callback } from '../../domain/mission/control.ts';
import { awaitedBy, isPastDeadline } from '../../domain/waits/wait.ts';
import { attachFiles } from '../store/attachments/links.ts';
import type { Database } from '../store/db/database.ts';
import { readByKey } from '../store/ledger/read.ts';
import { waitsFor } from '../store/queries/waits.ts';
import { runCommand } from './command.ts';

const TOKEN = /^([\da-f-]{36})\.([\w-]+)\.[\w-]{43}$/;

/** The token in an async call's callback URL, alike for every attempt. Each mission has its own signing secret. */
export async function callbackToken(db: Database, missionId: string, step: string): Promise<string | undefined> {
  const mission = await db
    .selectFrom('missions')
    .select('callback_secret')
    .where('id', '=', missionId)
    .executeTakeFirst();
  const signed = `${missionId}.${Buffer.from(step).toString('base64url')}`;
  return mission && `${signed}.${createHmac('sha256', mission.callback_secret).update(signed).digest('base64url')}`;
}

/**
 * Records an async call's result, once. It may arrive before the call itself is recorded. It may name the mission's own
 * files, and those of a `sender` who also gave a key.
 */
export async function completeCall(
  db: Database,
  token: string,
  { result, error }: Callback,
  sender?: Caller,
): Promise<void> {
  const { missionId, of } = await verify(db, token);
  await runCommand(db, missionId, async (tx) => {
    const known = await readByKey(tx, missionId, [of, callbackKey({ of })], outline);
    if (known.some(({ kind }) => kind === 'callback')) throw new Problem('conflict', 'This callback has been used.');
    const all = await waitsFor(tx, missionId, awaitedBy({ kind: 'callback', of }));
    const waits = all.filter(({ status }) => status === 'open');
    // A wait that was withdrawn may be opened again.
    const closed =
      all.some(({ status }) => status !== 'open' && status !== 'withdrawn') ||
      known.some((call) => call.kind === 'tool' && call.error);
    if (closed || waits.some((wait) => isPastDeadline(wait, clock.now()))) {
      throw new Problem('wait_settled', 'The mission has stopped waiting for this callback.');
    }
    if (!error) await attachFiles(tx, { missionIds: [missionId], sender }, missionId, result, 'result');
    return [
      { kind: 'callback', of, ...(error ? { error: { code: 'tool_error', message: error } } : { result }) },
      ...waits.map(({ id }): Draft => ({ kind: 'wait.settled', waitId: id, status: 'answered' })),
    ];
  });
}

async function verify(db: Database, token: string) {
  const [, missionId, step = ''] = TOKEN.exec(token) ?? [];
  const of = Buffer.from(step, 'base64url').toString();
  const expected = missionId && (await callbackToken(db, missionId, of));
  if (missionId && expected?.length === token.length && timingSafeEqual(Buffer.from(expected), Buffer.from(token))) {
    return { missionId, of };
  }
  throw new Problem('not_found', 'There is no such callback.');
}
