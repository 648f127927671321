import type { ReactNode } from 'react';
import { type Deed, doerOf } from '../rules/story.ts';
import { moment, visible } from '../rules/words.ts';
import { Avatar } from './badge.tsx';
import { useNames } from './names.ts';

/** Who did what, when and why, as an item of a `talk` list. */
export function DeedItem({ deed, children }: { deed: Deed; children?: ReactNode }) {
  const doer = doerOf(deed, useNames());
  return (
    <li>
      <Avatar name={doer} />
      <div>
        <p>
          <strong>{doer}</strong> {deed.did}.{' '}
          <small>
            <time dateTime={deed.at}>{moment(deed.at)}</time>
          </small>
        </p>
        {deed.why && <blockquote className="text">{visible(deed.why)}</blockquote>}
        {children}
      </div>
    </li>
  );
}
