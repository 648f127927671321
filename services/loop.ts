import type { Log } from './log.ts';

/** A function is asked before each pause. */
type Interval = number | (() => number);

/** Repeats a task in the background until stopped. A task that returns true has more to do, and runs again at once. */
export class Loop {
  readonly #done: Promise<void>;
  #stopped = false;
  #nudged = false;
  #wake = () => {};

  constructor(name: string, intervalMs: Interval, log: Log, task: () => Promise<unknown>) {
    this.#done = this.#repeat(name, intervalMs, log, task);
  }

  /** Runs the task now, or again as soon as it is done. */
  nudge(): void {
    this.#nudged = true;
    this.#wake();
  }

  stop(): Promise<void> {
    this.#stopped = true;
    this.nudge();
    return this.#done;
  }

  async #repeat(name: string, intervalMs: Interval, log: Log, task: () => Promise<unknown>): Promise<void> {
    let failing = false;
    while (!this.#stopped) {
      this.#nudged = false;
      try {
        if ((await task()) === true) this.#nudged = true;
        failing = false;
      } catch (error) {
        // Once an outage, not once a try.
        if (!failing) log.warn({ err: error }, `${name} failed, and is being retried`);
        failing = true;
      }
      if (!this.#nudged) await this.#pause(typeof intervalMs === 'number' ? intervalMs : intervalMs());
    }
  }

  #pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
