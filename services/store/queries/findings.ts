import { sql } from 'kysely';
import { inPieces } from '../../../domain/base/page.ts';
import { clip } from '../../../domain/base/text.ts';
import { showFiles } from '../../../domain/files/references.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { Entry } from '../../../domain/ledger/entry.ts';
import { sourcesOf } from '../../../domain/view/ending.ts';
import type { Database } from '../db/database.ts';
import { bytesOf, loadRows, selectSized } from '../ledger/bodies.ts';

/** The latest missions and entries that are read, and characters for each finding and in total. */
const LIMITS = { missions: 10, entries: 30, each: 2000, total: 12_000 };

/**
 * What an agent's earlier missions on a thread found, by mission and oldest first: their tools' results, and the sources
 * that they cited. It covers only the caller's own missions of that agent, so that no other agent's readers get to see them.
 */
export async function readFindings(db: Database, caller: Caller, threadId: string, agent: string) {
  const found = sql`
    select mission_id, seq, kind, at, body from (
      select id, position from missions
      where tenant = ${caller.tenant} and thread_id = ${threadId} and requester = ${caller.subject}
        and agent = ${agent} and parent_id is null
      order by position desc limit ${LIMITS.missions}
    ) as earlier, lateral (
      select * from entries where mission_id = earlier.id and kind in ('tool', 'ended') order by seq desc limit ${LIMITS.entries}
    ) as latest
    order by position desc, seq desc limit ${LIMITS.entries}`;
  const findings = new Map<string, string[]>();
  let room = LIMITS.total;
  for (const piece of inPieces(await selectSized(db, found), bytesOf)) {
    const texts = await loadRows(db, piece, (entry, row) => ({ id: row.mission_id, text: describe(entry) }));
    for (const { id, text } of texts) {
      room -= text.length;
      if (room < 0) return findings;
      if (text) findings.set(id, [text, ...(findings.get(id) ?? [])]);
    }
  }
  return findings;
}

/** Values stay JSON, so that a tool's text cannot pass for a turn of the conversation. */
function describe(entry: Entry): string {
  if (entry.kind === 'ended') {
    const sources = sourcesOf(entry.result).map(({ title, quote }) => ({ title, quote }));
    return sources.length > 0 ? clip(`(Sources found: ${JSON.stringify(sources)})`, LIMITS.each) : '';
  }
  // The reranker's scores say nothing without their passages.
  if (entry.kind !== 'tool' || entry.error || entry.name === 'docs_rank') return '';
  const input = clip(showFiles(entry.approvedInput ?? entry.editedInput ?? entry.input), LIMITS.each / 4);
  return clip(`(The tool ${entry.name}, given ${input}, returned: ${showFiles(entry.result ?? null)})`, LIMITS.each);
}
