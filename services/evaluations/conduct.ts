import { footprint } from '../../domain/base/size.ts';
import { Observer } from '../../domain/evaluation/observer.ts';
import type { Entry } from '../../domain/ledger/entry.ts';
import type { Database } from '../store/db/database.ts';
import { collectEntries } from '../store/ledger/read.ts';

const KEPT = ['tool', 'value', 'callback', 'message', 'wait.opened', 'wait.decided'];

/** Reads a family's ledgers, root first. `onBytes` is told the heap that their steps take so far, and may throw. */
export async function observe(db: Database, family: { id: string }[], onBytes = (_bytes: number) => {}) {
  const observer = new Observer();
  let bytes = 0;
  for (const { id } of family) {
    await collectEntries(db, id, {}, (entry: Entry) => {
      if (KEPT.includes(entry.kind)) bytes += footprint(entry);
      onBytes(bytes);
      observer.add(id, entry);
    });
  }
  return observer;
}
