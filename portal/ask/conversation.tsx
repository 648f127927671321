import { useQuery } from '@tanstack/react-query';
import { ArrowLeft } from 'lucide-react';
import { useEffect, useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { Message } from '../../client/index.ts';
import { godwit } from '../connection.ts';
import { answerIn, askPath, type Item, itemsOf, typedInWaits } from '../rules/conversation.ts';
import { isMoving } from '../rules/standing.ts';
import { count, plain } from '../rules/words.ts';
import { Button } from '../ui/button.tsx';
import { TypedContext } from '../ui/markdown.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Composer, focusComposer } from './composer.tsx';
import { nameOfThread } from './list.tsx';
import { MessageItem } from './message.tsx';
import { type Arrival, useOutbox } from './outbox.ts';
import { type Conversation, conversationQuery } from './queries.ts';
import { Request } from './request.tsx';
import { Result } from './result.tsx';
import { Scroller } from './scroller.tsx';
import { Unplaced } from './unplaced.tsx';
import { WaitItem } from './wait.tsx';

const SHOWN_ITEMS = 40;
/** Without HTTP/2 a browser allows 6 connections per server, so further open requests are only polled. */
const MAX_STREAMS = 2;

export function ConversationView({ id }: { id: string }) {
  const query = useQuery(conversationQuery(id));
  const title = query.data ? nameOfThread(query.data.thread) : 'Conversation';
  const missing = (
    <Empty title="You have no such conversation">
      It may have expired or been erased, or be someone else's. <Link href={askPath()}>Begin a new one</Link>.
    </Empty>
  );
  return (
    <div className="chat">
      <title>{`${title} · Godwit`}</title>
      <div className="chat-head">
        <Link href={askPath()} className="button quiet" aria-label="All conversations">
          <ArrowLeft />
        </Link>
        <h1 className="one-line">{title}</h1>
      </div>
      <Loaded query={query} what="the conversation" missing={missing}>
        {(conversation) => <Talk {...conversation} />}
      </Loaded>
    </div>
  );
}

function Talk({ thread, messages, waits, requests }: Conversation) {
  const outbox = useOutbox(thread.id, messages);
  const items = itemsOf(messages, waits, requests);
  const [hidden, setHidden] = useState(() =>
    Math.max(0, items.filter((item) => 'message' in item).length - SHOWN_ITEMS),
  );
  const [joined] = useState(() => (history.state as Arrival)?.joined);
  const typed = useMemo(() => typedInWaits(waits), [waits]);
  useEffect(() => {
    // The offer to begin anew must not come back with a reload.
    history.replaceState(null, '');
    focusComposer();
  }, []);

  const byUrgency = requests.toReversed().sort((a, b) => Number(isMoving(b)) - Number(isMoving(a)));
  function show(item: Item) {
    if ('wait' in item) return <WaitItem key={item.key} wait={item.wait} threadId={thread.id} />;
    if ('request' in item)
      return <Request key={item.key} mission={item.request} streamed={byUrgency.indexOf(item.request) < MAX_STREAMS} />;
    const { key, message } = item;
    if (message.kind === 'result') return <Result key={key} message={message} />;
    if (message.kind === 'request' && !message.channel) return <Submitted key={key} message={message} />;
    return <MessageItem key={key} message={message} value={answerIn(message, waits)} />;
  }

  return (
    <TypedContext value={typed}>
      <Scroller sending={outbox.action.isPending}>
        {hidden > 0 && (
          <div className="more">
            <Button onPress={() => setHidden(Math.max(0, hidden - SHOWN_ITEMS))}>Show earlier messages</Button>
          </div>
        )}
        <ol className="transcript">
          {items.slice(hidden).map(show)}
          {thread.openOmitted && (
            <li>
              <Link href={`/missions?${new URLSearchParams({ threadId: thread.id })}`}>
                {count(thread.openOmitted, 'older request is', 'older requests are')} also open
              </Link>
            </li>
          )}
          <Unplaced outbox={outbox} />
        </ol>
      </Scroller>
      <div className="measure stack tight">
        {joined && outbox.action.isIdle && (
          <small className="joined">
            Your message seemed to belong to this conversation.
            <Button look="quiet" onPress={() => outbox.sendAsNew(joined)}>
              Send it as a new request
            </Button>
          </small>
        )}
        <Composer outbox={outbox} placeholder="Reply, or ask something else" />
      </div>
    </TypedContext>
  );
}

/** A request that came from a form or a program. Its mission says which agent it was for, and has its fields. */
function Submitted({ message }: { message: Message }) {
  const { data: mission } = useQuery({
    queryKey: ['submitted', message.missionId],
    queryFn: () => godwit.missions.get(message.missionId),
    staleTime: 'static',
  });
  return (
    <MessageItem message={message} value={mission?.input}>
      {mission && <span>to {plain(mission.agent)}</span>}
    </MessageItem>
  );
}
