import type { Attachment, ChatEvent, Deed, Place } from '../../domain/chat/event.ts';
import type { Person } from '../../domain/knowledge/directory.ts';
import type { RawRequest } from '../../domain/triggers/signature.ts';
import type { Card, CardLimits } from '../../domain/view/card.ts';

/** A verified request. */
export interface Reading {
  events: ChatEvent[];
  /** The body of the acknowledgement. `said` is what came of a press, if that was known in time. */
  respond?(said: string | undefined): unknown;
}

export interface Listener {
  readonly connected: boolean;
  stop(): Promise<void>;
}

/**
 * What differs between Slack, Teams and WhatsApp. A platform verifies, translates and renders, and knows nothing of
 * missions. A call throws `Refusal` if a retry cannot help, and may name a pause in a `RetryableError`.
 */
export interface Platform {
  /** For one message. */
  limits: CardLimits;
  /** Messages to one conversation: so many at once, and then one in each interval. */
  pace: { burst: number; intervalMs: number };
  /** To be taken out of errors. */
  secrets: string[];

  /** Throws a `Problem` unless the request is from the platform, and for this workspace. */
  read(request: RawRequest): Promise<Reading>;
  /** Answers the GET with which a platform tests its webhook. */
  challenge?(query: Record<string, string | undefined>): string;
  /** Receives events over a socket, and acknowledges each once `take` has resolved. */
  listen?(take: (events: ChatEvent[]) => Promise<unknown>): Listener;

  /** Asks for the sender's mail addresses. */
  addressesOf?(deed: Deed, signal: AbortSignal): Promise<string[]>;
  /** What `findAccount` could look this person up by, if they have no alias for the platform. */
  handleOf?(person: Person): string | undefined;
  findAccount?(handle: string, signal: AbortSignal): Promise<string>;
  download(attachment: Attachment, signal: AbortSignal): Promise<Response>;

  /** The private conversation with an account. */
  open(account: string, signal: AbortSignal): Promise<Place>;
  /** Returns the message's id. */
  post(place: Place, card: Card, signal: AbortSignal): Promise<string>;
  update?(place: Place, messageId: string, card: Card, signal: AbortSignal): Promise<void>;
  /** Where free text is allowed only so long after a person's last message: the way to reach them later. */
  window?: {
    ms: number;
    post(place: Place, card: Card, signal: AbortSignal): Promise<{ messageId: string; abridged: boolean }>;
  };

  /** Tries the credentials, sends nothing, and says whose they are. */
  check(signal: AbortSignal): Promise<string>;
}

/** The platform refused free text, since the person has not written for too long. */
export class WindowClosed extends Error {}
