import { SquarePen } from 'lucide-react';
import { useEffect } from 'react';
import { Link, useSearch } from 'wouter';
import { askPath } from '../rules/conversation.ts';
import { SampleAsk } from '../shell/sample.tsx';
import { Button } from '../ui/button.tsx';
import { ErrorNote } from '../ui/states.tsx';
import { Composer, focusComposer } from './composer.tsx';
import { ConversationView } from './conversation.tsx';
import { ThreadList } from './list.tsx';
import { useOutbox } from './outbox.ts';
import { Scroller } from './scroller.tsx';
import { Unplaced } from './unplaced.tsx';

export function AskPage() {
  // The router decodes its copy of the query once too often for an id with a percent sign, so it only gives the signal.
  useSearch();
  const id = new URLSearchParams(location.search).get('thread') || undefined;
  return (
    <div className="ask">
      {id ? <ConversationView key={id} id={id} /> : <NewConversation />}
      <nav aria-label="Conversations">
        <Link href={askPath()} className="button">
          <SquarePen />
          New conversation
        </Link>
        <ThreadList current={id} />
      </nav>
    </div>
  );
}

function NewConversation() {
  const outbox = useOutbox(undefined);
  const begun = outbox.isBusy || outbox.aside;
  useEffect(focusComposer, []);

  return (
    <div className={begun ? 'chat' : 'chat fresh'}>
      <title>Ask · Godwit</title>
      {begun ? (
        <div className="chat-head">
          <h1>New conversation</h1>
          {!outbox.isBusy && (
            <Button look="quiet" onPress={outbox.dismiss}>
              Close
            </Button>
          )}
        </div>
      ) : (
        <div className="welcome">
          <div className="measure stack">
            <h1>What do you need?</h1>
            <p className="muted">Ask a question, make a request, or ask after one that you made elsewhere.</p>
            <SampleAsk onAsk={(text) => outbox.send({ text })} />
            <nav aria-label="Your conversations">
              <ThreadList />
            </nav>
          </div>
        </div>
      )}
      {begun && (
        <Scroller sending={outbox.action.isPending}>
          <ol className="transcript">
            <Unplaced outbox={outbox} />
          </ol>
        </Scroller>
      )}
      <div className="measure stack tight">
        {!begun && <ErrorNote error={outbox.action.error} />}
        <Composer outbox={outbox} placeholder="Ask, or make a request" />
      </div>
    </div>
  );
}
