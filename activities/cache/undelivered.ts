import type { Entry } from '../../domain/ledger/entry.ts';
import { playsRole } from '../../domain/ledger/kinds.ts';

const MAX_KEPT_BYTES = 32_000_000;

/** The entries that a replica has applied, and its agent has not been given. Past 32 MB they are read again instead. */
export class Undelivered {
  /** The heap that the entries since the last checkpoint take, and that the agent's code may therefore hold. */
  bytes = 0;
  #kept: Entry[] = [];
  #keptBytes = 0;
  #droppedAfter: number | undefined;

  add(entry: Entry, footprint: number): void {
    // The agent reads these from the database, when it asks for them.
    if (entry.kind === 'event' || entry.kind === 'message') return;
    if (playsRole(entry, 'checkpoint')) {
      this.#clear();
      this.bytes = 0;
    }
    // The mission's pins hold this one in any case.
    const bytes = entry.kind === 'started' ? 0 : footprint;
    this.bytes += bytes;
    if (this.#droppedAfter !== undefined) return;
    this.#kept.push(entry);
    this.#keptBytes += bytes;
    if (this.#keptBytes > MAX_KEPT_BYTES) this.#clear((this.#kept[0] ?? entry).seq - 1);
  }

  /** Gives them up: the entries, or else the position after which to read them. */
  take(): Entry[] | number {
    const taken = this.#droppedAfter ?? this.#kept;
    this.#clear();
    return taken;
  }

  #clear(droppedAfter?: number): void {
    [this.#kept, this.#keptBytes, this.#droppedAfter] = [[], 0, droppedAfter];
  }
}
