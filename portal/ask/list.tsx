import { MessagesSquare } from 'lucide-react';
import { Link } from 'wouter';
import type { Thread } from '../../client/index.ts';
import { askPath, describeAwaited, viaOf } from '../rules/conversation.ts';
import { STATUS_TONES } from '../rules/standing.ts';
import { count, plain, visible } from '../rules/words.ts';
import { useNames } from '../ui/names.ts';
import { Empty, PagedList } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { useThreads } from './queries.ts';

const SHOWN_REQUESTS = 3;

/** A request that was no message makes sense only with its agent's name. */
export function nameOfThread({ title, agent, channel }: Thread): string {
  return visible(channel ? title : [plain(agent), title].filter(Boolean).join(' · '));
}

export function ThreadList({ current }: { current?: string }) {
  const empty = (
    <Empty title="No conversations yet" Icon={MessagesSquare}>
      What you ask here, or on any other channel, is listed here.
    </Empty>
  );
  return (
    <PagedList query={useThreads()} what="your conversations" className="threads" empty={empty}>
      {(thread) => {
        const { id, channel, open, openOmitted = 0, updatedAt } = thread;
        const more = open.length + openOmitted - SHOWN_REQUESTS;
        return (
          <li key={id}>
            <Link href={askPath(id)} className="item" aria-current={id === current ? 'page' : undefined}>
              <strong className="one-line">{nameOfThread(thread)}</strong>
              {open.slice(0, SHOWN_REQUESTS).map((request) => (
                <Standing key={request.missionId} {...request} />
              ))}
              <small>
                <Time at={updatedAt} />
                {viaOf(channel) && ` · ${viaOf(channel)}`}
                {more > 0 && ` · ${count(more, 'more request')} open`}
              </small>
            </Link>
          </li>
        );
      }}
    </PagedList>
  );
}

function Standing({ status, waits }: Thread['open'][number]) {
  const nameOf = useNames();
  const wait = waits.find(({ yours }) => yours) ?? waits.find(({ kind }) => kind === 'blocked') ?? waits[0];
  const { who, until } =
    wait && status !== 'paused'
      ? describeAwaited(wait, nameOf)
      : { who: status === 'paused' ? 'Paused' : 'Working', until: undefined };
  return (
    <small className={`dot ${wait?.yours ? 'info' : STATUS_TONES[status]}`}>
      <span>
        <b>{who}</b> <span className="until">{until}</span>
      </span>
    </small>
  );
}
