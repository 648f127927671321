import { sql } from 'kysely';
import { inPieces, PAGE_BYTES, type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { clip } from '../../../domain/base/text.ts';
import { describeFile, MAX_FILES } from '../../../domain/files/file.ts';
import { refsIn } from '../../../domain/files/references.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { Entry } from '../../../domain/ledger/entry.ts';
import { outline } from '../../../domain/ledger/outline.ts';
import { type Message, outcomeText, type ThreadContext, textOf } from '../../../domain/threads/thread.ts';
import type { Wait } from '../../../domain/waits/wait.ts';
import type { Database } from '../db/database.ts';
import { invalidCursor, missionVisibleTo } from '../db/visibility.ts';
import { bytesOf, loadRows, selectSized } from '../ledger/bodies.ts';
import { readStarted } from '../ledger/read.ts';
import { readFindings } from './findings.ts';
import type { OffLedgerExchange } from './kept-messages.ts';
import { readWaits } from './waits.ts';

const BATCH_ROWS = 50;
/** Limits on the history given to a new mission: the number of messages, and characters for each and in total. */
const EARLIER = { messages: 40, each: 4000, total: 24_000 };

/** `place` is the sort key within a thread: [time in microseconds, mission position, entry seq]. */
type Placed = { wait_id: string | null; place: string[]; aside: string | null };
/** `asides` includes the exchanges stored outside the ledger. */
type ThreadQuery = { threadId: string; order: 'asc' | 'desc'; asides: boolean };
type Line = Omit<Message, 'id' | 'missionId' | 'at'>;

/** Both sides of a thread's conversation, oldest first, from the missions that the caller may see. */
export async function listMessages(
  db: Database,
  caller: Caller,
  threadId: string,
  { limit, cursor }: PageQuery,
): Promise<Page<Message>> {
  if (cursor !== undefined && !/^(\d{1,18}-){3}[01]$/.test(cursor)) throw invalidCursor();
  const messages: Message[] = [];
  let length = 0;
  for await (const message of conversation(db, caller, { threadId, order: 'asc', asides: true }, cursor)) {
    length += message.text.length + JSON.stringify(message.files ?? []).length;
    if (messages.push(message) > limit || length > PAGE_BYTES) break;
  }
  if (messages.length === 0 && !cursor) throw new Problem('not_found', `There is no thread ${threadId}.`);
  return toPage(messages, limit, ({ id }) => id);
}

/** The channel on which the caller began a thread, if they did so by a message. */
export async function findThreadChannel(db: Database, caller: Caller, threadId: string): Promise<string | undefined> {
  const first = await db
    .selectFrom('missions')
    .select('id')
    .where((eb) => eb.and({ tenant: caller.tenant, thread_id: threadId, requester: caller.subject }))
    .orderBy('position')
    .limit(1)
    .executeTakeFirst();
  return first && (await readStarted(db, first.id))?.channel;
}

/** The thread's history for a new mission. Omits off-ledger exchanges, so a mere reader cannot steer the agent. */
export async function readEarlier(db: Database, caller: Caller, threadId: string, agent: string) {
  const earlier: (ThreadContext['earlier'][number] & { missionId: string })[] = [];
  let [room, count] = [EARLIER.total, 0];
  const found = await readFindings(db, caller, threadId, agent);
  const latest = conversation(db, caller, { threadId, order: 'desc', asides: false });
  for await (const { missionId, role, kind, by, text: said, files } of latest) {
    // An automatic reply reports the status at the time, which is now stale.
    if (kind === 'reply') continue;
    // The new mission does not get an earlier one's files, so it is told only their names.
    const whole = files ? `${said}\n(Files: ${files.map(describeFile).join(', ')})` : said;
    const text = clip(by && by !== caller.subject ? `From ${by}: ${whole}` : whole, EARLIER.each);
    room -= text.length;
    if (room < 0) break;
    // A mission's findings follow its request, so that its result stays the last thing said.
    const its = kind === 'request' ? (found.get(missionId) ?? []) : [];
    earlier.unshift({ missionId, role, text }, ...its.map((text) => ({ missionId, role: 'agent' as const, text })));
    if (++count === EARLIER.messages) break;
  }
  return earlier;
}

/** A message's id is its row's `place` plus its index in that row, so an id is also a cursor. */
async function* conversation(db: Database, caller: Caller, reading: ThreadQuery, after?: string) {
  const start = after?.split('-');
  // Start just before the cursor's row, which may hold a second message.
  let from = start && [...start.slice(0, 2), String(BigInt(start[2] ?? 0) - 1n)];
  for (;;) {
    const rows = await readRows(db, caller, reading, from);
    const waitIds = [...new Set(rows.flatMap((row) => row.wait_id ?? []))].map((id) => ({ id }));
    const waits = await readWaits(db, waitIds, outline);
    const toMessages = (entry: Entry, { mission_id: missionId, wait_id, ...row }: (typeof rows)[number]) => {
      if (entry.kind === 'message' && 'private' in entry && entry.by !== caller.subject) return [];
      const place = row.place.join('-');
      const wait = waits.find(({ id }) => id === wait_id);
      const messages = linesOf(entry, wait).map(
        (line, index): Message => ({ id: `${place}-${index}`, missionId, ...line, at: entry.at }),
      );
      if (after?.startsWith(`${place}-`)) return messages.filter(({ id }) => id > after);
      return reading.order === 'asc' ? messages : messages.reverse();
    };
    for (const piece of inPieces(rows, bytesOf)) yield* (await loadRows(db, piece, toMessages)).flat();
    if (rows.length < BATCH_ROWS) return;
    from = rows.at(-1)?.place;
  }
}

async function readRows(db: Database, caller: Caller, { threadId, order, asides }: ThreadQuery, from?: string[]) {
  const beyond = from ? sql`and place ${sql.raw(order === 'asc' ? '>' : '<')} ${from}::bigint[]` : sql``;
  const found = sql`
    select mission_id, seq, kind, at, wait_id, body, aside, place::text[]
    from missions, lateral (
      select mission_id, seq::bigint, kind, at, wait_id, body, null as aside from entries
      where mission_id = missions.id and (
        kind in ('wait.opened', 'wait.decided')
        or (kind in ('message', 'ended') and leaders = '{}')
        or (kind = 'started' and parent_id is null)
      )
      union all
      select mission_id, id, 'message', at, null, body, body from asides where mission_id = missions.id and ${sql.lit(asides)}
    ) as said, lateral (select array[(extract(epoch from at) * 1000000)::bigint, position, seq] as place) as placed
    where thread_id = ${threadId} and ${missionVisibleTo(caller)} ${beyond}
    order by placed.place ${sql.raw(order)} limit ${BATCH_ROWS}`;
  const rows = await selectSized<Placed>(db, found, ['wait_id', 'place', 'aside']);
  // An aside is no entry, so its body cannot be loaded later. A message's length bounds it.
  return rows.map((row) => ({ ...row, body: row.aside ?? row.body }));
}

function linesOf(entry: Entry, wait: Wait | undefined): Line[] {
  switch (entry.kind) {
    case 'started': {
      if (entry.fork) return [];
      const { input, channel, requester } = entry;
      return [
        {
          role: 'user',
          kind: 'request',
          text: textOf(input),
          files: filesOf(input),
          by: requester.subject,
          via: requester.via,
          channel,
        },
      ];
    }
    case 'message':
      return entry.origin ? [] : exchange(entry);
    case 'wait.opened':
      return wait?.kind === 'answer' ? [{ role: 'agent', kind: 'question', text: textOf(wait.reason) }] : [];
    case 'wait.decided': {
      const { decision, value, comment, by, via } = entry;
      const text = decision === 'answer' ? textOf(value) : `Declined to answer. ${comment ?? ''}`.trim();
      return wait?.kind === 'answer' ? [{ role: 'user', kind: 'answer', text, files: filesOf(value), by, via }] : [];
    }
    case 'ended':
      return [{ role: 'agent', kind: 'result', text: outcomeText(entry), files: filesOf(entry.result) }];
    default:
      return [];
  }
}

function filesOf(value: unknown): Message['files'] {
  const files = refsIn(value).slice(0, MAX_FILES);
  return files.length > 0 ? files : undefined;
}

function exchange({ text, files, reply, channel, by, via }: Partial<OffLedgerExchange>): Line[] {
  const said: Line[] = text ? [{ role: 'user', kind: 'followUp', text, files, by, via, channel }] : [];
  return reply ? [...said, { role: 'agent', kind: 'reply', text: reply, channel }] : said;
}
