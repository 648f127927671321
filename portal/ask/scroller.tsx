import { ArrowDown } from 'lucide-react';
import { type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import { Button } from '../ui/button.tsx';

/** Within this many pixels of the end, the reader counts as being there. */
const NEAR_PX = 40;

/** Keeps the end of a conversation in view as it grows, until the reader scrolls up. Sending returns to the end. */
export function Scroller({ sending, children }: { sending: boolean; children: ReactNode }) {
  const frame = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  const [follows, setFollows] = useState(true);
  if (sending && !follows) setFollows(true);

  useLayoutEffect(() => {
    const element = frame.current;
    if (!follows || !element) return;
    const toEnd = () => element.scrollTo(0, element.scrollHeight);
    const observer = new ResizeObserver(toEnd);
    for (const each of [element, ...element.children]) observer.observe(each);
    toEnd();
    return () => observer.disconnect();
  }, [follows]);

  return (
    <div className="scroller">
      <div
        ref={frame}
        role="log"
        aria-label="Conversation"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
          // Growth also moves the end away, so only a move upwards counts as the reader's.
          if (scrollHeight - scrollTop - clientHeight < NEAR_PX) setFollows(true);
          else if (scrollTop < lastTop.current) setFollows(false);
          lastTop.current = scrollTop;
        }}
        // What the reader unfolds stays where it is.
        onClickCapture={({ target }) => (target as Element).closest('summary') && setFollows(false)}
      >
        <div className="measure">{children}</div>
      </div>
      {!follows && (
        <Button aria-label="Go to the latest" onPress={() => setFollows(true)}>
          <ArrowDown />
        </Button>
      )}
    </div>
  );
}
