import pLimit from 'p-limit';
import { Problem } from '../../domain/base/problem.ts';
import type { DocumentSettings } from '../../domain/knowledge/document.ts';
import type { Excerpt, Measure, Unreadable } from '../../domain/models/media.ts';
import type { Inspected } from './inspect.ts';
import { PROCESSES, Readers } from './readers.ts';

/** `load` is called only when a process is free, so files that wait their turn hold no memory. */
export interface Source extends Pick<Inspected, 'name' | 'type'> {
  load(): Promise<Uint8Array>;
}

/** Measures files and extracts their text for a model, within the limits that documents are parsed under. */
export class FileReader {
  readonly #readers: Readers<Inspected, Measure | Excerpt>;
  readonly #inTurn = pLimit(PROCESSES);

  constructor({ parseTimeout, parseMemoryMiB }: Pick<DocumentSettings, 'parseTimeout' | 'parseMemoryMiB'>) {
    this.#readers = new Readers({
      module: 'services/files/inspect.js',
      name: 'inspect',
      timeout: parseTimeout,
      memoryMiB: parseMemoryMiB,
      advice: { time: 'documents.parseTimeout', memory: 'documents.parseMemoryMiB' },
    });
  }

  measure(source: Source) {
    return this.#read(source) as Promise<Measure | Unreadable>;
  }

  excerpt(source: Source, offset: number, limit: number) {
    return this.#read(source, { offset, limit }) as Promise<Excerpt | Unreadable>;
  }

  async stop(): Promise<void> {
    this.#readers.stop();
  }

  #read({ name, type, load }: Source, part?: Inspected['part']) {
    return this.#inTurn(async () =>
      this.#readers.read({ name, type, part, bytes: await load() }).catch((error): Unreadable => {
        // A process that stopped says nothing about the file.
        if (!(error instanceof Problem) || error.code === 'unavailable') throw error;
        return { unreadable: error.message };
      }),
    );
  }
}
