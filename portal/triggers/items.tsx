import { useState } from 'react';
import { Link } from 'wouter';
import type { Trial } from '../../client/index.ts';
import type { ItemOutcome } from '../../domain/triggers/delivery.ts';
import { capital, moment, type Tone } from '../rules/words.ts';
import { Badge } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { Value } from '../ui/value.tsx';

type Item = Trial['items'][number];

const FIRST_ITEMS = 10;

const OUTCOMES: Record<ItemOutcome, { tone: Tone; says(item: Item): string | undefined }> = {
  started: { tone: 'good', says: ({ agent }) => `A new mission of ${agent}.` },
  existing: { tone: 'info', says: ({ agent }) => `A mission of ${agent} is already open with this key.` },
  sent: { tone: 'good', says: ({ event }) => `The event ${event}.` },
  kept: {
    tone: 'info',
    says: ({ event, keptUntil = '' }) => `The event ${event} awaits a mission until ${moment(keptUntil)}.`,
  },
  dropped: { tone: 'plain', says: ({ event }) => `No open mission has this key, and the event ${event} is not kept.` },
  ignored: { tone: 'plain', says: () => 'No rule fits.' },
  repeat: { tone: 'plain', says: () => 'It came before, so nothing is done again.' },
  refused: { tone: 'bad', says: ({ error }) => error },
};

/** What became of a delivery's items. Refused ones are always shown, however many others there are. */
export function Items({ items }: { items: Item[] }) {
  const [all, setAll] = useState(false);
  if (items.length === 0) return <p className="muted">No items.</p>;
  const shown = items.filter(({ outcome }, place) => all || place < FIRST_ITEMS || outcome === 'refused');
  return (
    <>
      <ul className="stack tight trigger-items">
        {shown.map((item) => (
          <ItemLine key={item.index} item={item} />
        ))}
      </ul>
      {shown.length < items.length && (
        <div>
          <Button onPress={() => setAll(true)}>Show all {items.length} items</Button>
        </div>
      )}
    </>
  );
}

function ItemLine({ item }: { item: Item }) {
  const { outcome, key, missionIds = [], input, value } = item;
  const { tone, says } = OUTCOMES[outcome];
  return (
    <li className="stack tight">
      <div className="row">
        <Badge tone={tone}>{capital(outcome)}</Badge>
        {key && <code>{key}</code>}
        <span>{says(item)}</span>
        {missionIds.map((id) => (
          <Link key={id} href={`/missions/${id}`}>
            Open the mission
          </Link>
        ))}
      </div>
      {(input ?? value) !== undefined && <Value of={input ?? value} />}
    </li>
  );
}
