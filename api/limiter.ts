import type { FastifyRequest } from 'fastify';
import { LRUCache } from 'lru-cache';
import type { Caller } from '../domain/identity.ts';
import type { Limits } from '../domain/limits.ts';
import { Problem, type ProblemCode } from '../domain/problem.ts';

const MINUTE_MS = 60_000;
/** Bounds the memory. Whoever was seen longest ago is forgotten, and so starts afresh. */
const MAX_TRACKED = 100_000;

/** A refusal that will pass. */
export class TooMany extends Problem {
  readonly retryAfterSeconds: number;

  constructor(code: ProblemCode, what: string, waitMs: number) {
    const seconds = Math.ceil(waitMs / 1000);
    super(code, `${what} Try again in ${seconds} s.`);
    this.retryAfterSeconds = seconds;
  }
}

/** A token bucket for each name, which holds a minute's worth and refills evenly. */
export class Rate {
  readonly #fullAt = new LRUCache<string, number>({ max: MAX_TRACKED });
  readonly #intervalMs: number;
  readonly #now: () => number;

  constructor(perMinute: number, now = () => performance.now()) {
    this.#intervalMs = MINUTE_MS / perMinute;
    this.#now = now;
  }

  /** How long until there is a token to take. */
  waitMs(name: string): number {
    const untilFull = Math.max(0, (this.#fullAt.get(name) ?? 0) - this.#now());
    return Math.max(0, untilFull + this.#intervalMs - MINUTE_MS);
  }

  /** Takes a token and returns 0, or returns how long until there is one. */
  take(name: string): number {
    const waitMs = this.waitMs(name);
    if (waitMs === 0) this.#fullAt.set(name, Math.max(this.#fullAt.get(name) ?? 0, this.#now()) + this.#intervalMs);
    return waitMs;
  }
}

/** Counts requests, failed sign-ins and open streams, in this process. */
export class Limiter {
  readonly limits: Limits;
  readonly #requests: Rate;
  readonly #failures: Rate;
  /** Apart from the other failures, so that a client with a revoked key does not lock out the admin key. */
  readonly #guesses: Rate;
  readonly #streams = new Map<string, number>();
  #allStreams = 0;

  constructor(limits: Limits) {
    this.limits = limits;
    this.#requests = new Rate(limits.requestsPerMinute);
    this.#failures = new Rate(limits.failedSignInsPerMinute);
    this.#guesses = new Rate(limits.failedSignInsPerMinute);
  }

  countRequest(request: FastifyRequest, caller?: Caller): void {
    const waitMs = this.#requests.take(caller ? nameOf(caller) : networkOf(request));
    if (waitMs === 0) return;
    throw new TooMany('rate_limited', `The limit is ${this.limits.requestsPerMinute} requests a minute.`, waitMs);
  }

  /** For a secret that could be guessed. Past the limit the right one is refused too, or guessing would still pay. */
  countGuess(request: FastifyRequest, isRight: boolean): void {
    if (isRecheck(request)) return;
    const network = networkOf(request);
    const waitMs = isRight ? this.#guesses.waitMs(network) : this.#guesses.take(network);
    if (waitMs > 0) throw tooManyFailures(waitMs);
  }

  /** Counts a failed sign-in, and returns the refusal to give it. */
  failed(request: FastifyRequest, refusal: Problem): Problem {
    const waitMs = isRecheck(request) ? 0 : this.#failures.take(networkOf(request));
    return waitMs > 0 ? tooManyFailures(waitMs) : refusal;
  }

  countingFailure<Result>(request: FastifyRequest, signIn: () => Promise<Result>): Promise<Result> {
    return signIn().catch((error) => {
      throw error instanceof Problem && error.code === 'unauthenticated' ? this.failed(request, error) : error;
    });
  }

  /** Takes a place for a reply that is held open, and returns what gives it back. */
  openStream(caller: Caller): () => void {
    const name = nameOf(caller);
    const { streams, streamsPerCaller } = this.limits;
    const full =
      ((this.#streams.get(name) ?? 0) >= streamsPerCaller && `A caller may have ${streamsPerCaller}`) ||
      (this.#allStreams >= streams && `This server allows ${streams}`);
    if (full) throw new TooMany('too_many_streams', `${full} event streams and held requests at once.`, 1000);
    this.#addStreams(name, 1);
    return () => this.#addStreams(name, -1);
  }

  #addStreams(name: string, change: number): void {
    const open = (this.#streams.get(name) ?? 0) + change;
    if (open > 0) this.#streams.set(name, open);
    else this.#streams.delete(name);
    this.#allStreams += change;
  }
}

/** A request that is held open has its caller checked again, which is no new attempt to sign in. */
function isRecheck({ caller }: FastifyRequest): boolean {
  return caller !== undefined;
}

function tooManyFailures(waitMs: number): TooMany {
  return new TooMany('too_many_failures', 'Too many sign-ins from this address have failed.', waitMs);
}

/** A channel counts as itself, whoever it speaks for. */
function nameOf({ tenant, subject, via }: Caller): string {
  return `${tenant}\n${via ?? subject}`;
}

/** One IPv6 subscriber has a whole /64. */
export function networkOf({ ip = '' }: { ip?: string }): string {
  if (ip.includes('.')) return ip.replace(/^::ffff:|:\d+$/gi, '');
  const [head = [], tail = []] = ip.split('::').map((half) => half.split(':').filter(Boolean));
  const zeros = Array(Math.max(0, 8 - head.length - tail.length)).fill('0');
  return [...head, ...zeros, ...tail].slice(0, 4).join(':');
}
