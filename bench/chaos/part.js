import { setTimeout as sleep } from 'node:timers/promises';

/** A process that can be struck, and that then comes back. `start` resolves with its `pid` and its `stop`. */
export class Part {
  /** It is running, and no fault is at work on it. */
  isUp = false;
  pid;
  #start;
  #stop;
  #starting;
  #over;

  /** Once `over` has fired, it stays down. */
  constructor(start, over) {
    this.#start = start;
    this.#over = over;
  }

  async start() {
    this.#over.throwIfAborted();
    this.#starting = this.#start();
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
    const running = await this.#starting?.catch(() => {});
    await running?.stop();
  }

  #strike(signal) {
    this.isUp = false;
    process.kill(this.pid, signal);
  }

  #sleep(ms) {
    return sleep(ms, undefined, { signal: this.#over });
  }
}
