import { EventEmitter, once } from 'node:events';
import pLimit from 'p-limit';
import { messageOf } from '../../domain/base/failure.ts';
import { Problem } from '../../domain/base/problem.ts';
import { HostDown } from '../../domain/hosts/down.ts';
import type { ListedAgent, Listing, Session } from '../../domain/hosts/protocol.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { TIMED_OUT, withTimeout } from '../timeout.ts';
import { Channel, type Pipe } from './channel.ts';
import { Connection } from './connection.ts';

export interface HostOptions {
  dial(): Pipe | Promise<Pipe>;
  /** How long it may take to list its agents, and how long it may then be silent. */
  startTimeout: number;
  timeout: number;
  log: Log;
}

/** The pause between two tries doubles from the first to the longest, and starts again once a host has lasted that long. */
const PAUSE_MS = { first: 100, longest: 5000 };
/** How long work waits for a host that is starting. It holds its mission's lock meanwhile. */
const WAIT_MS = 3000;

/** A configured host. It has at most one current connection, and makes another when that is lost. */
export class Host {
  readonly name: string;
  /** Of the current connection, or else of the last. */
  listing: Listing | undefined;
  /** Called before a new connection is used. If it throws, the connection is closed. */
  onListing: (listing: Listing) => Promise<unknown> = async () => {};
  onUp = () => {};
  losses = 0;
  readonly #options: HostOptions;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #channels = new Set<Channel>();
  readonly #inTurn = pLimit(1);
  #current: Connection | undefined;
  #down = { since: Date.now(), reason: 'it has not started.' };
  #pauseMs = PAUSE_MS.first;
  #keeper: Loop | undefined;
  #stopped = false;

  constructor(name: string, options: HostOptions) {
    this.name = name;
    this.#options = options;
  }

  get isUp(): boolean {
    return this.#current !== undefined;
  }

  get runs(): number {
    return this.#current?.runs ?? 0;
  }

  /** Makes a connection, which replaces the current one. If that fails, it throws and changes nothing. */
  connect(): Promise<Listing> {
    return this.#inTurn(async () => {
      try {
        return await this.#connect();
      } catch (error) {
        const reason = error instanceof HostDown ? error.reason : messageOf(error);
        if (!this.#current) this.#down.reason = reason;
        throw new Problem(error instanceof Problem ? error.code : 'unavailable', `hosts.${this.name}: ${reason}`);
      }
    });
  }

  /** From now on, connects again whenever there is no connection. */
  keepUp(): void {
    const pause = () => (this.#current ? PAUSE_MS.longest : this.#pauseMs);
    let due = false;
    this.#keeper = new Loop(`connecting to the host ${this.name}`, pause, this.#options.log, async () => {
      // The first round after a loss only pauses, so that a host which dies at once is not started in a tight loop.
      const connects = due && !this.#current;
      due = !this.#current;
      if (!connects) return;
      this.#pauseMs = Math.min(this.#pauseMs * 2, PAUSE_MS.longest);
      await this.connect();
      due = false;
    });
  }

  async session(agent?: Pick<ListedAgent, 'name' | 'version'>): Promise<Session> {
    if (!this.#current && this.#keeper && Date.now() - this.#down.since < WAIT_MS)
      await once(this.#events, 'up', { signal: AbortSignal.timeout(WAIT_MS) }).catch(() => {});
    if (!this.#current) throw new HostDown(this.name, this.#down.reason, this.#down.since);
    if (agent && !this.listing?.agents.some(({ name, version }) => name === agent.name && version === agent.version))
      throw new HostDown(this.name, `it no longer has version ${agent.version} of ${agent.name}.`, Date.now());
    return this.#current;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    const closing = [...this.#channels].map((channel) => channel.close('the worker is stopping.'));
    await Promise.all([...closing, this.#keeper?.stop()]);
  }

  async #connect(): Promise<Listing> {
    const { dial, startTimeout, timeout } = this.#options;
    const channel = new Channel(this.name, await dial());
    const connection = new Connection(channel);
    this.#channels.add(channel);
    void channel.closed.then((down) => channel.close(down.reason)).then(() => this.#channels.delete(channel));
    try {
      if (this.#stopped) throw new Error('the worker is stopping.');
      const listing = await withTimeout(startTimeout, connection.describe());
      if (listing === TIMED_OUT) throw new Error(`it listed nothing within ${startTimeout} ms. Does it call serve()?`);
      connection.expectSignOfLife(timeout);
      await this.onListing(listing);
      this.#adopt(connection, listing);
      return listing;
    } catch (error) {
      await channel.close(messageOf(error));
      throw error;
    }
  }

  #adopt(connection: Connection, listing: Listing): void {
    const { log } = this.#options;
    const began = Date.now();
    void this.#current?.retire();
    this.#current = connection;
    this.listing = listing;
    const lose = (reason: string) => {
      if (this.#current !== connection) return;
      this.#current = undefined;
      this.#down = { since: Date.now(), reason };
      if (this.#stopped) return;
      this.losses++;
      if (Date.now() - began > PAUSE_MS.longest) this.#pauseMs = PAUSE_MS.first;
      log.warn({ reason }, 'a host is down');
      this.#keeper?.nudge();
    };
    void connection.channel.closed.then(({ reason }) => lose(reason));
    connection.onLeaving = () => {
      lose('it is stopping.');
      void connection.retire();
    };
    if (this.losses > 0) log.info('a host is up again');
    this.#events.emit('up');
    this.onUp();
  }
}
