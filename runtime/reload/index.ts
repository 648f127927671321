import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../domain/base/failure.ts';
import type { Log } from '../../services/log.ts';
import { Loop } from '../../services/loop.ts';

const POLL_MS = 100;

/** By path, a string that changes whenever the file does. */
type Stamps = Map<string, string>;

/** Code that can be loaded again. */
export interface Reloadable {
  /** Every file that it is known to be made of. */
  files(): string[];
  /** Returns the names of the agents that are then served, or throws and changes nothing. */
  reload(): Promise<string[]>;
}

/**
 * Reloads some code when one of its files changes. It polls, since a watcher loses a file that an editor or git
 * replaces, and gets no events on some mounted folders.
 */
export class Reloader {
  readonly #code: Reloadable;
  #loadedAt: number;
  #loaded: Stamps = new Map();
  #polled: Stamps = new Map();
  #failure: string | undefined;

  /** `loadedAt` is a time before the code was first loaded. */
  constructor(code: Reloadable, loadedAt: number) {
    this.#code = code;
    this.#loadedAt = loadedAt;
  }

  start(say: (text: string) => void, log: Log): Loop {
    return new Loop('reloading', POLL_MS, log, async () => {
      if (!this.#hasChanged()) return;
      const earlier = this.#failure;
      [this.#loaded, this.#loadedAt] = [new Map(this.#polled), Date.now()];
      try {
        const agents = await this.#code.reload();
        this.#failure = undefined;
        say(`Reloaded: ${agents.join(', ')}`);
      } catch (error) {
        this.#failure = messageOf(error);
        if (this.#failure !== earlier) say(`Not reloaded, so the earlier code still runs. ${this.#failure}`);
      }
    });
  }

  /** True once a change has been stable for one poll, so that a half-saved file is not loaded. */
  #hasChanged(): boolean {
    const before = this.#polled;
    this.#polled = new Map(this.#paths().map((path) => [path, this.#stamp(path)]));
    const changed = [...this.#polled].some(([path, stamp]) => stamp !== this.#loaded.get(path));
    return changed && isDeepStrictEqual(before, this.#polled);
  }

  /** The files to poll. After a failure also their folders, where a missing file or package may appear. */
  #paths(): string[] {
    const files = this.#code.files();
    const folders = this.#failure ? files.map(dirname).flatMap((folder) => [folder, join(folder, 'node_modules')]) : [];
    return [...new Set([...files, ...folders])];
  }

  #stamp(path: string): string {
    const file = statSync(path, { throwIfNoEntry: false });
    const stamp = `${file?.ino} ${file?.size} ${file?.ctimeMs}`;
    // A file first seen after a load counts as changed if it was saved since that load began.
    if (!this.#loaded.has(path)) this.#loaded.set(path, file && file.ctimeMs > this.#loadedAt ? '' : stamp);
    return stamp;
  }
}
