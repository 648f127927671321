import type { ReactNode } from 'react';
import type { FileRef, Message } from '../../client/index.ts';
import { FileLinks } from '../files/link.tsx';
import { inWords, viaOf } from '../rules/conversation.ts';
import { useCaller } from '../shell/session.ts';
import { Markdown } from '../ui/markdown.tsx';
import { useNames } from '../ui/names.ts';
import { Time } from '../ui/time.tsx';

interface BubbleProps {
  side: Message['role'];
  /** Who wrote it, unless that was the reader or the agent. */
  name?: string;
  files?: FileRef[];
  caption?: ReactNode;
  children: ReactNode;
}

/** An item of a `transcript` list. */
export function Bubble({ side, name, files = [], caption, children }: BubbleProps) {
  return (
    <li className={`said by-${side}`}>
      {name ? <strong>{name}</strong> : <span className="unseen">{side === 'user' ? 'You:' : 'Agent:'}</span>}
      <div className="words">
        {children}
        <FileLinks files={files} />
      </div>
      {caption && <small className="caption">{caption}</small>}
    </li>
  );
}

interface Props {
  message: Message;
  /** The input or answer that the message stands for, if it is known. */
  value?: unknown;
  /** Follows its time. */
  children?: ReactNode;
}

/** Only a result is Markdown. A question or an automatic reply quotes what people typed. */
export function MessageItem({ message: { role, kind, text, files, by, via, channel, at }, value, children }: Props) {
  const [{ subject }, nameOf] = [useCaller(), useNames()];
  // A request inherits its thread's channel, so that is its origin only if a channel's key sent it.
  const origin = role === 'user' && (kind !== 'request' || via) && viaOf(channel);
  const caption = (
    <>
      <Time at={at} />
      {origin && <span>{origin}</span>}
      {children}
    </>
  );
  return (
    <Bubble side={role} name={by && by !== subject ? nameOf(by) : undefined} files={files} caption={caption}>
      {kind === 'result' ? <Markdown text={text} /> : <p className="text">{inWords(text, value)}</p>}
    </Bubble>
  );
}
