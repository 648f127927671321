import { createRequire, register } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import { type HooksData, isUsers } from './hooks.ts';

const { cache } = createRequire(import.meta.url);

/**
 * The user's own files that this process imports. TypeScript, CommonJS and JSON end up in the cache of `require`, and
 * ES modules pass through the hooks. Make it before the first import.
 */
export class Sources {
  readonly #reloads = new Int32Array(new SharedArrayBuffer(4));
  readonly #channel = new MessageChannel();
  readonly #files: Set<string>;

  constructor(modules: string[]) {
    this.#files = new Set(modules);
    const data: HooksData = { reloads: this.#reloads, port: this.#channel.port2 };
    register('./hooks.js', import.meta.url, { data, transferList: [data.port] });
  }

  /** Every file so far, since a load that fails does not get to all of them. */
  list(): string[] {
    const next = () => receiveMessageOnPort(this.#channel.port1);
    for (let heard = next(); heard; heard = next()) this.#files.add(fileURLToPath(heard.message));
    for (const file of Object.keys(cache)) {
      if (!this.#files.has(file) && isUsers(pathToFileURL(file).href)) this.#files.add(file);
    }
    return [...this.#files];
  }

  /** Has the next import read each of them again. */
  forget(): void {
    for (const file of this.list()) delete cache[file];
    Atomics.add(this.#reloads, 0, 1);
  }
}
