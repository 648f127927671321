import { useEffect, useRef } from 'react';
import { useLocation } from 'wouter';
import type { Message, MessageReply, MessageRequest } from '../../client/index.ts';
import { godwit, isLost, isRefusal, newKey, queries, useAction } from '../connection.ts';
import { askPath } from '../rules/conversation.ts';
import { useCaller, useSessionValue } from '../shell/session.ts';
import { useMessageDraft } from './draft.ts';
import { conversationQuery, messagesQuery } from './queries.ts';

const CHANNEL = 'portal';

/** A message that Godwit has not confirmed. */
interface Outgoing {
  request: MessageRequest;
  idempotencyKey: string;
  /** How many messages the thread had before it. */
  after: number;
}

/** Messages that are on no thread of the sender's, and the reply: they are held, or were about someone else's mission. */
interface Aside {
  said: MessageRequest[];
  reply: MessageReply;
}

/** The history entry of a conversation that a message was routed to. */
export type Arrival = { joined?: MessageRequest } | null;

export type Outbox = ReturnType<typeof useOutbox>;

/**
 * Writes on a thread, or begins one. A message is stored with its idempotency key until it is confirmed, so neither
 * trying again nor a reload sends it twice. If it lands on another of the sender's threads, that one is opened.
 */
export function useOutbox(threadId: string | undefined, messages: Message[] = []) {
  const [{ subject }, [, go]] = [useCaller(), useLocation()];
  const place = threadId ?? '';
  const draft = useMessageDraft(place);
  const [outgoing, setOutgoing] = useSessionValue<Outgoing>(`outgoing on ${place}`);
  const [aside, setAside] = useSessionValue<Aside>(`aside on ${place}`);
  const isMounted = useRef(true);

  const action = useAction(deliver, ({ sent: { request }, reply, own }) => {
    const chooses = request.choice !== undefined;
    const held = aside?.reply.outcome === 'held' ? aside.said : [];
    setAside(own ? undefined : { said: chooses ? held : [...held, request], reply });
    setOutgoing(undefined);
    if (!own || own === threadId || !isMounted.current) return;
    const guessed = !chooses && (reply.outcome === 'delivered' || reply.outcome === 'told');
    go(askPath(own), { state: { joined: guessed ? request : undefined } satisfies Arrival });
  });

  // Sends a message that was on its way when the page was left or reloaded.
  useEffect(() => {
    if (outgoing) action.mutate(outgoing);
    return () => void Object.assign(isMounted, { current: false });
  }, []);

  const arrived = messages
    .slice(outgoing?.after)
    .some(({ by, text }) => by === subject && text === outgoing?.request.text);
  useEffect(() => {
    if (!outgoing || action.variables?.idempotencyKey !== outgoing.idempotencyKey) return;
    if (isFinal(action.error)) {
      if (outgoing.request.choice) setAside(undefined);
      else draft.restore(outgoing.request);
      setOutgoing(undefined);
    } else if (arrived && isLost(action.error)) discard();
  });

  function post(request: MessageRequest) {
    if (outgoing) return;
    const next = { request, idempotencyKey: newKey(), after: messages.length };
    setOutgoing(next);
    action.mutate(next);
  }
  function discard() {
    setOutgoing(undefined);
    action.reset();
  }
  // Naming no channel keeps a conversation with the agent that it began with.
  const address = threadId ? { threadId } : { channel: CHANNEL };

  return {
    draft,
    aside,
    action,
    isBusy: Boolean(outgoing),
    /** The message on its way, until the thread has it. */
    pending: outgoing && !outgoing.request.choice && !arrived ? outgoing.request : undefined,
    send: (said: Pick<MessageRequest, 'text' | 'files'>) => post({ ...said, ...address }),
    sendAsNew: (request: MessageRequest) => post({ ...request, newSubject: true }),
    /** Places the held messages: with the mission that has this id, or in a `new` one. */
    choose: (choice: string) => post({ text: choice, choice, ...address }),
    retry: () => outgoing && action.mutate(outgoing),
    discard,
    dismiss: () => setAside(undefined),
  };
}

/** `own` is the sender's thread that has the message. It is loaded by then, so the message never leaves the page. */
async function deliver(sent: Outgoing) {
  const reply = await godwit.messages.send(sent.request, { idempotencyKey: sent.idempotencyKey });
  if (!reply.threadId) return { sent, reply };
  const query = conversationQuery(reply.threadId);
  await queries.cancelQueries(query);
  const [failure] = await Promise.all([
    queries.fetchQuery(query).catch((error: unknown) => error),
    queries.refetchQueries({ queryKey: messagesQuery(reply.threadId).queryKey, type: 'active' }),
  ]);
  return { sent, reply, own: isRefusal(failure, 404) ? undefined : reply.threadId };
}

/** Whether the message itself was refused. Any other failure leaves open whether an earlier attempt arrived. */
function isFinal(error: unknown): boolean {
  return isRefusal(error) && ![401, 408, 429].includes(error.status) && error.code !== 'csrf_mismatch';
}
