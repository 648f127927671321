import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import type { Message, Mission } from '../../client/index.ts';
import { Composer } from '../ask/composer.tsx';
import { MessageItem } from '../ask/message.tsx';
import { useOutbox } from '../ask/outbox.ts';
import { messagesQuery } from '../ask/queries.ts';
import { Unplaced } from '../ask/unplaced.tsx';
import { askPath } from '../rules/conversation.ts';
import { useCaller } from '../shell/session.ts';
import { useNames } from '../ui/names.ts';
import { Loaded } from '../ui/states.tsx';

/** A mission's thread, for anyone who may see the mission. Only its requester writes on it. */
export function Messages({ mission }: { mission: Mission }) {
  const messages = useQuery(messagesQuery(mission.threadId));
  return (
    <Loaded query={messages} what="messages">
      {(items) => <Transcript mission={mission} messages={items} />}
    </Loaded>
  );
}

function Transcript({
  mission: { id, threadId, requester, input },
  messages,
}: {
  mission: Mission;
  messages: Message[];
}) {
  const [caller, nameOf] = [useCaller(), useNames()];
  const outbox = useOutbox(threadId, messages);
  return (
    <div className="stack roomy">
      <ol className="transcript">
        {messages.map((message) => (
          <MessageItem key={message.id} message={message} value={input}>
            {message.missionId !== id && <Link href={`/missions/${message.missionId}`}>in another mission</Link>}
          </MessageItem>
        ))}
        <Unplaced outbox={outbox} />
      </ol>
      {caller.subject === requester ? (
        <div className="stack tight">
          <Composer outbox={outbox} placeholder="Write on this thread" />
          <small>
            <Link href={askPath(threadId)}>Open in Ask</Link>
          </small>
        </div>
      ) : (
        <small>This thread is {nameOf(requester)}'s to write on.</small>
      )}
    </div>
  );
}
