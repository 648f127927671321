import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** A process that can be struck, and that then comes back. `start(closed)` resolves with its `pid` and `stop`. */
export class Part {
  /** It is running, and no fault is at work on it. */
  isUp = false;
  pid;
  #start;
  #stop;
  #starting;
  #closing = new AbortController();

  constructor(start) {
    this.#start = start;
    setMaxListeners(0, this.#closing.signal);
  }

  async start() {
    this.#closing.signal.throwIfAborted();
    this.#starting = this.#start(this.#closing.signal);
    ({ pid: this.pid, stop: this.#stop } = await this.#starting);
    this.isUp = true;
  }

  async restart(signal, downMs) {
    this.#strike(signal);
    await this.#stop();
    await this.#sleep(downMs);
    await this.start();
  }

  async freeze(forMs) {
    this.#strike('SIGSTOP');
    await this.#sleep(forMs);
    process.kill(this.pid, 'SIGCONT');
    this.isUp = true;
  }

  async stop() {
    this.#closing.abort();
    const running = await this.#starting?.catch(() => {});
    this.isUp = false;
    await running?.stop();
  }

  #strike(signal) {
    this.isUp = false;
    process.kill(this.pid, signal);
  }

  #sleep(ms) {
    return sleep(ms, undefined, { signal: this.#closing.signal });
  }
}
