import { setTimeout as sleep } from 'node:timers/promises';
import { TokenBucket } from 'limiter';
import { LRUCache } from 'lru-cache';
import { clock } from '../../domain/base/clock.ts';
import { RetryableError } from '../../domain/base/failure.ts';
import type { Place } from '../../domain/chat/event.ts';
import { type ChannelSettings, type ChatSettings, chatsOf } from '../../domain/chat/settings.ts';
import type { Card } from '../../domain/view/card.ts';
import type { Log } from '../log.ts';
import { redactor } from '../secrets.ts';
import type { Platform } from './platform.ts';

/** A longer wait for a conversation's turn would keep other conversations' messages back. */
const LONGEST_PAUSE_MS = 2000;
const MAX_CONVERSATIONS = 10_000;

/** A configured channel, and its platform at the pace that the platform allows. */
export class Channel {
  readonly settings: ChatSettings;
  readonly platform: Platform;
  readonly redact: (text: string) => string;
  readonly #buckets: LRUCache<string, TokenBucket>;

  constructor(settings: ChatSettings, platform: Platform) {
    this.settings = settings;
    this.platform = platform;
    this.redact = redactor(platform.secrets);
    const { burst, intervalMs } = platform.pace;
    const options = { bucketSize: burst, tokensPerInterval: 1, interval: intervalMs };
    const memoMethod = () => Object.assign(new TokenBucket(options), { content: burst });
    this.#buckets = new LRUCache({ max: MAX_CONVERSATIONS, memoMethod });
  }

  get name(): string {
    return this.settings.name;
  }

  /** Whether the platform takes free text for someone who last wrote at this time. */
  isOpenSince(heardAt = 0): boolean {
    return clock.now() - heardAt < (this.platform.window?.ms ?? Infinity);
  }

  async post(place: Place, card: Card, signal: AbortSignal): Promise<string> {
    await this.takeTurn(place, signal);
    return this.platform.post(place, card, signal);
  }

  /** The pace is kept for each process. Between processes, the platform's own 429 does it. */
  async takeTurn({ conversation }: Place, signal: AbortSignal): Promise<void> {
    const bucket = this.#buckets.memo(conversation);
    while (!bucket.tryRemoveTokens(1)) {
      const retryAfterMs = Math.max(1, bucket.getWaitTime(1));
      if (retryAfterMs > LONGEST_PAUSE_MS)
        throw new RetryableError('The conversation is at its rate limit.', { retryAfterMs });
      await sleep(retryAfterMs, undefined, { signal });
    }
  }
}

/** Loads only the SDKs that the configuration needs. */
export function openChannels(channels: ChannelSettings, log: Log): Promise<Channel[]> {
  return Promise.all(
    chatsOf(channels).map(async (settings) => new Channel(settings, await openPlatform(settings, log))),
  );
}

async function openPlatform({ name, slack, teams, whatsapp }: ChatSettings, log: Log): Promise<Platform> {
  if (slack) return (await import('./slack/index.ts')).slackPlatform(slack, log.child({ channel: name }));
  if (teams) return (await import('./teams/index.ts')).teamsPlatform(teams);
  if (whatsapp) return (await import('./whatsapp/index.ts')).whatsAppPlatform(whatsapp);
  throw new Error(`The channel ${name} has no platform.`);
}
