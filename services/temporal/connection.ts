import { Client, Connection, isGrpcDeadlineError } from '@temporalio/client';
import type { TemporalSettings } from './settings.ts';

export const CALL_TIMEOUT_MS = 3000;
/** A connection on which every call has run into its deadline for this long is replaced. */
const SILENCE_MS = 5000;

/**
 * Temporal's client, with a deadline on each call. gRPC's keepalive takes 45 s to give up on a silent connection, and
 * does not cover one that was silent from the start, so this replaces it.
 */
export class ClientConnection {
  current!: Connection;
  client!: Client;
  readonly #settings: TemporalSettings;
  #silentSince: number | undefined;

  constructor(settings: TemporalSettings) {
    this.#settings = settings;
    this.#open();
  }

  async within<Result>(timeoutMs: number, call: () => Promise<Result>): Promise<Result> {
    const [used, beganAt] = [this.current, Date.now()];
    let unanswered = false;
    try {
      return await used.withDeadline(beganAt + timeoutMs, call);
    } catch (error) {
      unanswered = isGrpcDeadlineError(error) || Date.now() - beganAt >= CALL_TIMEOUT_MS;
      throw error;
    } finally {
      if (used === this.current) this.#note(beganAt, unanswered);
    }
  }

  /** Like `within`, but an `expected` error gives undefined. */
  async unless<Result>(expected: new (...args: never[]) => Error, timeoutMs: number, call: () => Promise<Result>) {
    try {
      return await this.within(timeoutMs, call);
    } catch (error) {
      if (error instanceof expected) return undefined;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.current.close();
  }

  #note(beganAt: number, unanswered: boolean): void {
    this.#silentSince = unanswered ? (this.#silentSince ?? beganAt) : undefined;
    if (Date.now() - (this.#silentSince ?? Infinity) < SILENCE_MS) return;
    this.#silentSince = undefined;
    void this.close();
    this.#open();
  }

  #open(): void {
    this.current = Connection.lazy({
      ...this.#settings.connection,
      // The outbox retries, and gRPC's own backoff would outlast an outage by up to two minutes.
      interceptors: [],
      // By default a new channel would share the old one's socket.
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000, 'grpc.use_local_subchannel_pool': 1 },
      connectTimeout: CALL_TIMEOUT_MS,
    });
    this.client = new Client({ connection: this.current, namespace: this.#settings.namespace });
  }
}
