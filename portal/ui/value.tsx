import { type ReactNode, useState } from 'react';
import { FileLink, FileLinks } from '../files/link.tsx';
import { type Change, pathName } from '../rules/difference.ts';
import { filesIn, isFile } from '../rules/files.ts';
import { count, isRecord, moment, plain, visible } from '../rules/words.ts';
import { Button } from './button.tsx';

const FIRST_ITEMS = 30;
const FIRST_CHARACTERS = 3000;
const MAX_DEPTH = 4;
const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

/** Renders any JSON as labelled fields. Long values are truncated, with a button that shows the rest. */
export function Value({ of: value, depth = 0 }: { of: unknown; depth?: number }) {
  if (value === undefined || value === null || value === '') return <span className="muted">None</span>;
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (typeof value === 'string' && ISO_TIME.test(value) && !Number.isNaN(Date.parse(value))) {
    return <time title={value}>{moment(value)}</time>;
  }
  if (typeof value !== 'object') return <LongText text={String(value)} />;
  if (isFile(value)) return <FileLink file={value} />;
  if (Object.keys(value).length === 0) return <span className="muted">None</span>;
  if (depth >= MAX_DEPTH)
    return (
      <>
        <LongText text={JSON.stringify(value)} />
        <FileLinks files={filesIn(value).slice(0, FIRST_ITEMS)} />
      </>
    );
  if (!isRecord(value)) {
    return (
      <Truncated items={Object.entries(value)} wrap={(parts) => <ol className="values">{parts}</ol>}>
        {([index, item]) => (
          <li key={index}>
            <Value of={item} depth={depth + 1} />
          </li>
        )}
      </Truncated>
    );
  }
  return (
    <Truncated items={Object.entries(value)} wrap={(parts) => <dl className="pairs">{parts}</dl>}>
      {([name, part]) => (
        <div
          key={name}
          className={typeof part === 'object' && part && depth > 0 && !isFile(part) ? 'nested' : undefined}
        >
          <dt title={name}>{plain(name)}</dt>
          <dd>
            <Value of={part} depth={depth + 1} />
          </dd>
        </div>
      )}
    </Truncated>
  );
}

interface SomeProps<Item> {
  items: Item[];
  wrap(parts: ReactNode): ReactNode;
  children(item: Item): ReactNode;
}

/** Renders the first 30 items, and three times as many on each click of "Show more". */
export function Truncated<Item>({ items, wrap, children }: SomeProps<Item>) {
  const [shown, setShown] = useState(FIRST_ITEMS);
  return (
    <>
      {wrap(items.slice(0, shown).map((item) => children(item)))}
      {items.length > shown && (
        <Button onPress={() => setShown(shown * 3)}>
          Show more ({count(items.length - shown, 'is', 'are')} hidden)
        </Button>
      )}
    </>
  );
}

function LongText({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  if (whole || text.length <= FIRST_CHARACTERS) return <span className="text">{visible(text)}</span>;
  return (
    <>
      <span className="text">{visible(text.slice(0, FIRST_CHARACTERS))}… </span>
      <Button onPress={() => setWhole(true)}>Show all {count(text.length, 'character')}</Button>
    </>
  );
}

export function Changes({ of: changes }: { of: Change[] }) {
  return (
    <Truncated items={changes} wrap={(parts) => <dl className="pairs changes">{parts}</dl>}>
      {({ path, before, after }) => (
        <div key={JSON.stringify(path)}>
          <dt>{pathName(path)}</dt>
          <dd>
            {before !== undefined && (
              <del>
                <span className="unseen">was </span>
                <Value of={before} depth={1} />
              </del>
            )}
            {after !== undefined && (
              <ins>
                <span className="unseen">now </span>
                <Value of={after} depth={1} />
              </ins>
            )}
          </dd>
        </div>
      )}
    </Truncated>
  );
}
