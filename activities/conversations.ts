import { Conversation, type ToolEntries } from '../domain/conversation.ts';
import type { TurnInput } from '../domain/turn.ts';
import { readEntries, readOutcomes } from '../services/store/ledger.ts';
import { type Engine, persist } from './engine.ts';
import type { LiveMission } from './live-mission.ts';

interface Loaded {
  upTo: number;
  conversations: Map<string, Conversation>;
}

/** Kept for as long as the mission is, so that each turn reads only what is new. */
const loaded = new WeakMap<LiveMission, Loaded>();

/** Looks at a turn's conversation as it stood when the agent asked, with the tool entries that the turn refers to. */
export async function withConversation<Result>(
  engine: Engine,
  mission: LiveMission,
  { input, askedAt }: { input: TurnInput; askedAt: number },
  look: (conversation: Conversation, tools: ToolEntries) => Result,
): Promise<Result> {
  const { id } = mission.pins;
  // Taken out while in use, so that a parallel turn makes its own.
  const kept = loaded.get(mission);
  loaded.delete(mission);
  const { upTo, conversations }: Loaded = kept && kept.upTo <= askedAt ? kept : { upTo: 0, conversations: new Map() };
  function named(name: string): Conversation {
    const conversation = conversations.get(name) ?? new Conversation();
    conversations.set(name, conversation);
    return conversation;
  }

  const turns = await persist(engine, (db) => readEntries(db, id, { kind: 'turn', after: upTo, upTo: askedAt }));
  const results = [...turns.map((turn) => turn.input), input].flatMap((each) => each.results ?? []);
  const steps = results.flatMap((result) => ('step' in result ? result.step : []));
  const outcomes = await persist(engine, (db) => readOutcomes(db, id, steps));
  const tools = new Map(
    outcomes.flatMap((entry) => (entry.kind === 'tool' && entry.seq <= askedAt ? [[entry.step, entry]] : [])),
  );

  for (const turn of turns) named(turn.input.conversation).apply(turn, tools);
  loaded.set(mission, { upTo: askedAt, conversations });
  return look(named(input.conversation), tools);
}
