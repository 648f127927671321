import { inPieces, PAGE_BYTES } from '../../domain/base/page.ts';
import { footprint } from '../../domain/base/size.ts';
import { branchView, TRUNK } from '../../domain/ledger/branch.ts';
import type { Entry, EntryOf } from '../../domain/ledger/entry.ts';
import { isOutcome } from '../../domain/ledger/kinds.ts';
import { Conversation, type ToolEntries } from '../../domain/models/conversation.ts';
import type { TurnInput } from '../../domain/models/turn.ts';
import type { Database } from '../../services/store/db/database.ts';
import { bytesOf, loadRows, type SizedRow } from '../../services/store/ledger/bodies.ts';
import { findByKey, findRows } from '../../services/store/ledger/read.ts';
import { withDbRetry } from '../engine.ts';
import type { LiveMission } from './live-mission.ts';
import type { Held } from './recent.ts';

/** The conversations of one branch. */
interface Loaded {
  upTo: number;
  changes: EntryOf<'view'>[];
  conversations: Map<string, Conversation>;
  /** The heap that each takes, and their sum. */
  sizes: Map<string, number>;
  bytes: number;
}

/** One search gives either kind, never both. */
type Found = SizedRow | Held;

/** By branch. It lives as long as the cached mission, so each turn reads only the new entries. */
const loaded = new WeakMap<LiveMission, Map<string, Loaded>>();

/** Calls `look` with a turn's conversation as of when the agent asked, and the tool results that the turn cites. */
export async function withConversation<Result>(
  mission: LiveMission,
  { input, askedAt }: { input: TurnInput; askedAt: number },
  look: (conversation: Conversation, tools: ToolEntries) => Result,
): Promise<Result> {
  const { engine } = mission;
  const { id } = mission.pins;
  const { branch = TRUNK } = input;
  const branches = loaded.get(mission) ?? new Map<string, Loaded>();
  loaded.set(mission, branches);
  // Removed from the cache while in use, so that a parallel turn builds its own copy.
  let kept = branches.get(branch);
  branches.delete(branch);

  const read = <Result>(query: (db: Database) => Promise<Result>) => withDbRetry(engine, query);
  const load = async <Kept>(found: Found[], keep: (entry: Entry) => Kept | undefined): Promise<Kept[]> =>
    found.every((each) => 'entry' in each)
      ? found.flatMap(({ entry }) => [keep(entry)].filter((kept) => kept !== undefined))
      : read((db) => loadRows(db, found as SizedRow[], keep));
  const readViews = (rows: Found[]) =>
    load(
      rows.filter(({ kind }) => kind === 'view'),
      (entry) => entry as EntryOf<'view'>,
    );
  const find = async (after = 0): Promise<Found[]> =>
    mission.recent?.between(after, askedAt) ??
    read((db) => findRows(db, id, { kind: ['turn', 'view'], after, upTo: askedAt }, null));
  let rows = await find(kept?.upTo);
  let views = await readViews(rows);
  if (kept && (kept.upTo > askedAt || views.some(({ result }) => result.branch === branch))) {
    [kept, rows] = [undefined, await find()];
    views = await readViews(rows);
  }
  const changes = [...(kept?.changes ?? []), ...views];
  const { includes, cutAt } = branchView(branch, changes);

  const conversations = kept?.conversations ?? new Map<string, Conversation>();
  function named(name: string): Conversation {
    const conversation = conversations.get(name) ?? new Conversation();
    conversations.set(name, conversation);
    return conversation;
  }
  /** The sizes of the tool results that these turns cite. */
  async function findResults(inputs: TurnInput[]) {
    const steps = inputs.flatMap(stepsCited);
    const found: Found[] = mission.recent?.outcomesOf(steps) ?? (await read((db) => findByKey(db, id, steps)));
    return found.filter(({ seq }) => seq <= askedAt);
  }
  async function loadResults(found: Found[]): Promise<ToolEntries> {
    return new Map(await load(found, (entry) => (isOutcome(entry) ? ([entry.step, entry] as const) : undefined)));
  }

  const sizes = kept?.sizes ?? new Map<string, number>();
  let bytes = kept?.bytes ?? 0;
  // A conversation keeps only the start of each result, and nothing from before a compaction. So read it in pieces.
  for (const piece of inPieces(
    rows.filter(({ kind }) => kind === 'turn'),
    bytesOf,
  )) {
    const turns = await load(piece, (entry) => (includes(entry) ? (entry as EntryOf<'turn'>) : undefined));
    const found = await findResults(turns.map((turn) => turn.input));
    const all = found.reduce((sum, { bytes }) => sum + bytes, 0) <= PAGE_BYTES ? await loadResults(found) : undefined;
    for (const turn of turns) {
      // Signed thinking and token counts are valid only with the messages before them, which a truncation drops.
      const usable = turn.seq < cutAt ? { ...turn, native: undefined, size: undefined } : turn;
      named(turn.input.conversation).apply(usable, all ?? (await loadResults(await findResults([turn.input]))));
    }
    for (const name of new Set(turns.map((turn) => turn.input.conversation))) {
      const size = footprint(named(name));
      bytes += size - (sizes.get(name) ?? 0);
      sizes.set(name, size);
    }
  }
  const tools = await loadResults(await findResults([input]));
  branches.set(branch, { upTo: askedAt, changes, conversations, sizes, bytes });
  mission.conversationBytes = [...branches.values()].reduce((sum, each) => sum + each.bytes, 0);
  return look(named(input.conversation), tools);
}

function stepsCited({ results = [] }: TurnInput): string[] {
  return results.flatMap((result) => ('step' in result ? result.step : []));
}
