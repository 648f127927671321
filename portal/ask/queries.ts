import { queryOptions } from '@tanstack/react-query';
import { type Message, type Mission, paginate, type Thread, type Wait } from '../../client/index.ts';
import { godwit, isRefusal, LIVE_MS, queries, usePaged } from '../connection.ts';
import { hasEnded } from '../rules/rights.ts';

/** Begins the key of the list, and of each conversation. */
export const THREADS = 'threads';
/** A poll reads this many known messages again, since one may commit after another that has a later time. */
const OVERLAP = 50;
/** The results whose citations load with the conversation, so that they do not move the page when they arrive. */
const EAGER_RESULTS = 5;

export interface Conversation {
  thread: Thread;
  messages: Message[];
  /** The newest 100, open or not. */
  waits: Wait[];
  /** The open missions, oldest first. */
  requests: Mission[];
}

export function useThreads() {
  return usePaged([THREADS], (cursor) => godwit.threads.list({ cursor, limit: 30 }), { live: true });
}

/** All of a thread's messages. It reads only the end, if it is given those that are `known`. */
async function readMessages(threadId: string, known: Message[] = []): Promise<Message[]> {
  const messages = known.slice(0, -OVERLAP);
  const from = messages.at(-1)?.id;
  const read = (cursor = from) => godwit.messages.list(threadId, { cursor, limit: 1000 });
  try {
    for await (const message of paginate(read)) messages.push(message);
  } catch (error) {
    // A detached child that has outlived its parent's retention may have no message yet.
    if (!isRefusal(error, 404)) throw error;
  }
  return messages;
}

/** The messages alone, which anyone may read who may see the thread's missions. */
export function messagesQuery(threadId: string) {
  return queryOptions({
    queryKey: ['messages', threadId],
    queryFn: ({ queryKey }): Promise<Message[]> => readMessages(threadId, queries.getQueryData<Message[]>(queryKey)),
    refetchInterval: LIVE_MS,
  });
}

/** A mission that has ended, whose result no longer changes. */
export function endedQuery(id: string) {
  return queryOptions({ queryKey: ['ended', id], queryFn: () => godwit.missions.get(id), staleTime: 'static' });
}

export function conversationQuery(id: string) {
  return queryOptions({
    queryKey: [THREADS, id],
    queryFn: ({ queryKey }) => readConversation(id, queries.getQueryData<Conversation>(queryKey)?.messages),
    refetchInterval: LIVE_MS,
  });
}

/** Reads the messages after the open missions, so that a mission that ends meanwhile is in one of the two. */
async function readConversation(id: string, known?: Message[], mayRepeat = true): Promise<Conversation> {
  const thread = await godwit.threads.get(id);
  const missions = await Promise.all(thread.open.toReversed().map(({ missionId }) => godwit.missions.get(missionId)));
  const [messages, waits] = await Promise.all([readMessages(id, known), godwit.waits.list({ threadId: id })]);
  const results = messages.flatMap(({ kind, missionId }) => (kind === 'result' ? missionId : []));
  const requests = missions.filter((mission) => !hasEnded(mission) && !results.includes(mission.id));
  // One that ended meanwhile may have left a detached child, which `thread` lacks.
  if (mayRepeat && requests.length < missions.length) return readConversation(id, messages, false);
  await Promise.all(results.slice(-EAGER_RESULTS).map((missionId) => queries.prefetchQuery(endedQuery(missionId))));
  return { thread, messages, waits: waits.items, requests };
}
