import { toMs } from '../../domain/base/duration.ts';
import { isError, messageOf } from '../../domain/base/failure.ts';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import { type ChatEvent, ChatOutcome } from '../../domain/chat/event.ts';
import { plainCard, split } from '../../domain/chat/text.ts';
import { sample } from '../../domain/telemetry/metric.ts';
import { backoffMs } from '../../domain/tools/retry.ts';
import type { RawRequest } from '../../domain/triggers/signature.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { Refusal } from '../notifications/route.ts';
import { transaction } from '../store/db/database.ts';
import { isOutage } from '../store/db/errors.ts';
import { getContact, hasAskedOn } from '../store/queries/chat-contacts.ts';
import {
  addEvent,
  addUnverified,
  type ChatReply,
  countRecent,
  keepReplies,
  leaseEvents,
  postponeEvent,
  type QueuedEvent,
  recordHandled,
  renewEvents,
} from '../store/queues/chat-events.ts';
import { Counters } from '../telemetry/counters.ts';
import { withTimeout } from '../timeout.ts';
import type { Channel } from './channel.ts';
import { handleEvent, type Intake, type Result } from './handle.ts';
import { threadIdOf } from './message.ts';
import { opened } from './people.ts';
import type { Listener } from './platform.ts';

const POLL_MS = 1000;
/** Renewed at each poll, so this is how long an event waits after its process has died. */
const LEASE_MS = 5000;
const CONCURRENCY = 4;
/** How long an acknowledgement waits for its events to be handled. Slack allows three seconds in all. */
const HANDLED_WITHIN_MS = 1500;
/** Of one account. Beyond it the platform gets 503, and sends the event again later. */
const MAX_PENDING = 100;
const STOP_GRACE_MS = 2000;
const MAX_ERROR_CHARS = 1000;
const NOT_TAKEN = 'Something went wrong here, and that was not taken. Please send it again.';

/**
 * Receives the channels' events. Each is committed before it is acknowledged, and handled afterwards, since finding the
 * sender or downloading a file can take longer than a platform waits. Any API process may handle any event.
 */
export class Inbox {
  readonly channels: ReadonlyMap<string, Channel>;
  readonly sockets = new Map<string, Listener>();
  readonly #intake: Intake;
  readonly #log: Log;
  readonly #counters: Counters;
  readonly #loop: Loop;
  readonly #stopping = new AbortController();
  readonly #working = new Map<string, Promise<void>>();
  readonly #awaited = new Map<string, (said: string | undefined) => void>();

  constructor(channels: Channel[], intake: Intake, log: Log) {
    this.channels = new Map(channels.map((channel) => [channel.name, channel]));
    this.#intake = intake;
    this.#log = log;
    this.#counters = new Counters(intake.db, log);
    this.#loop = new Loop('handling chat events', POLL_MS, log, () => this.#lease());
    for (const channel of channels) {
      // Prometheus sees no increase in a series that begins at 1.
      for (const outcome of ChatOutcome.options) this.#count(channel, outcome, 0);
      const socket = channel.platform.listen?.((events) => this.#accept(channel, events));
      if (socket) this.sockets.set(channel.name, socket);
    }
  }

  /** Resolves to the acknowledgement's body once the request is committed. If it throws, nothing was taken. */
  async receive(channel: Channel, request: RawRequest): Promise<unknown> {
    const began = Date.now();
    const { events, respond } = await channel.platform.read(request).catch(async (error) => {
      if (!(error instanceof Problem) || !['unauthenticated', 'forbidden'].includes(error.code)) throw error;
      this.#count(channel, 'unverified');
      await addUnverified(this.#intake.db, channel.name, error.message);
      throw error;
    });
    const [said] = await this.#accept(channel, events, HANDLED_WITHIN_MS - (Date.now() - began));
    return respond?.(said);
  }

  async stop(): Promise<void> {
    await Promise.all(Array.from(this.sockets.values(), (socket) => socket.stop()));
    await this.#loop.stop();
    await withTimeout(STOP_GRACE_MS, Promise.all(this.#working.values()));
    this.#stopping.abort();
    await Promise.all(this.#working.values());
    await this.#counters.stop();
  }

  async #accept(channel: Channel, events: ChatEvent[], patienceMs = 0): Promise<(string | undefined)[]> {
    if (events.length === 0) return [];
    const said = new Map<string, string | undefined>();
    const handled: Promise<unknown>[] = [];
    try {
      await transaction(this.#intake.db, async (tx) => {
        for (const event of events) {
          const { pending } = await countRecent(tx, channel.name, event.account, MAX_PENDING);
          if (pending === MAX_PENDING)
            throw new Problem('unavailable', `${MAX_PENDING} events of one sender are queued.`);
          // Other people's talk in a shared place is not stored. A pending event may be the mention that begins a thread.
          const isTalk = event.kind === 'message' && event.overheard && pending === 0;
          if (isTalk && !(await hasAskedOn(tx, channel.name, event.account, threadIdOf(channel, event) ?? '')))
            continue;
          const id = await addEvent(tx, channel.name, event);
          if (!id) continue;
          said.set(id, undefined);
          handled.push(
            new Promise<string | undefined>((resolve) => this.#awaited.set(id, resolve)).then((text) =>
              said.set(id, text),
            ),
          );
        }
      });
      this.#loop.nudge();
      await withTimeout(patienceMs, Promise.all(handled));
      return [...said.values()];
    } finally {
      for (const id of said.keys()) this.#awaited.delete(id);
    }
  }

  async #lease(): Promise<void> {
    const { db } = this.#intake;
    if (this.#working.size > 0) await renewEvents(db, [...this.#working.keys()], LEASE_MS);
    const room = CONCURRENCY - this.#working.size;
    for (const queued of room > 0 ? await leaseEvents(db, [...this.channels.keys()], room, LEASE_MS) : []) {
      const channel = this.channels.get(queued.channel);
      if (!channel || this.#working.has(queued.id)) continue;
      const work = this.#work(channel, queued)
        .catch((err) => this.#log.warn({ err, channel: channel.name }, 'a chat event will be handled again'))
        .finally(() => {
          this.#working.delete(queued.id);
          this.#loop.nudge();
        });
      this.#working.set(queued.id, work);
    }
  }

  async #work(channel: Channel, queued: QueuedEvent): Promise<void> {
    const { db } = this.#intake;
    const { id, event } = queued;
    let { replies = [], attempts } = queued;
    const signal = (ms: number) => AbortSignal.any([AbortSignal.timeout(ms), this.#stopping.signal]);
    try {
      if (event) {
        const result = await handleEvent(this.#intake, channel, { id, event, attempts }, signal);
        if (!result) return;
        this.#announce(channel, id, result);
        [replies, attempts] = [result.replies ?? [], 0];
      }
      for (; replies[0]; replies = replies.slice(1)) {
        await this.#reply(channel, queued.account, replies[0], signal(toMs(channel.settings.timeout)));
        await keepReplies(db, id, replies.slice(1));
      }
    } catch (thrown) {
      if (isOutage(thrown) || this.#stopping.signal.aborted) throw thrown;
      const { retry } = channel.settings;
      const error = clip(channel.redact(messageOf(thrown)), MAX_ERROR_CHARS);
      const askedMs = (isError(thrown, 'RetryableError') && thrown.retryAfterMs) || 0;
      const delayMs = Math.min(Math.max(backoffMs(retry, attempts + 1), askedMs), toMs('1h'));
      if (!(thrown instanceof Refusal) && attempts + 1 < retry.attempts) return postponeEvent(db, id, error, delayMs);
      this.#log.warn({ channel: channel.name, error }, 'a chat event has failed');
      if (replies.length > 0 || !event) return keepReplies(db, id, [], `Its reply was not sent. ${error}`);
      const apology = event.kind === 'failure' ? [] : [{ text: NOT_TAKEN, place: event.place }];
      await recordHandled(db, id, { outcome: 'failed', error, replies: apology });
      this.#count(channel, 'failed');
    }
  }

  #announce(channel: Channel, id: string, { outcome, said }: Result): void {
    this.#count(channel, outcome);
    this.#intake.committed();
    this.#awaited.get(id)?.(said);
    this.#loop.nudge();
  }

  async #reply(channel: Channel, account: string, reply: ChatReply, signal: AbortSignal): Promise<void> {
    const { db } = this.#intake;
    const contact = reply.place ? undefined : await getContact(db, channel.name, account);
    const place = reply.place ?? (contact && (await opened(db, channel, contact, signal)).place);
    if (!place) throw new Refusal('The sender has no private conversation.');
    for (const part of split(reply.text, channel.platform.limits.chars))
      await channel.post(place, plainCard(part), signal);
  }

  #count({ name }: Channel, outcome: ChatOutcome, by = 1): void {
    this.#counters.add([sample('godwit_chat_events_total', { channel: name, outcome }, by)]);
  }
}
