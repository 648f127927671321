import {
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type WebClientOptions,
} from '@slack/web-api';
import { clock } from '../../../domain/base/clock.ts';
import { messageOf, RetryableError } from '../../../domain/base/failure.ts';
import { Problem } from '../../../domain/base/problem.ts';
import type { SlackSettings } from '../../../domain/chat/settings.ts';
import { whyUnverified } from '../../../domain/triggers/signature.ts';
import type { Log } from '../../log.ts';
import { Refusal } from '../../notifications/route.ts';
import { downloadFrom, jsonOf } from '../http.ts';
import type { Platform, Reading } from '../platform.ts';
import { toMessage } from './blocks.ts';
import { readPayload, type Workspace } from './events.ts';
import { listenToSocket } from './socket.ts';

const SIGNATURE_AGE_MS = 300_000;
/** Slack waits three seconds for an acknowledgement, and then sends the event again. */
const WORKSPACE_WITHIN_MS = 2000;
const USER_ID = /^[UW](?=.*\d)[A-Z\d]{8,}$/;
/** Errors that end with an outage, or when an operator mends the app's token or scopes. */
const PASSING =
  /^(?:ratelimited|\w*_auth|not_authed|token_\w+|missing_scope|internal_error|fatal_error|service_unavailable|request_timeout)$/;

export function slackPlatform(settings: SlackSettings, log: Log): Platform {
  const { botToken, signingSecret, appToken, apiUrl } = settings;
  // A delivery has its own retries, which survive a restart.
  const options: WebClientOptions = { slackApiUrl: apiUrl, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
  const logger = silent();

  function call<Result>(signal: AbortSignal, method: (client: WebClient) => Promise<Result>): Promise<Result> {
    const client = new WebClient(botToken, {
      ...options,
      logger,
      fetch: (url, init) => fetch(url, { ...init, signal }),
    });
    return method(client).catch((error) => {
      if (error instanceof WebAPIRateLimitedError)
        throw new RetryableError('Slack answered 429.', { retryAfterMs: error.retryAfter * 1000 });
      if (!(error instanceof WebAPIPlatformError)) throw error;
      const message = `Slack answered ${error.data.error}.`;
      throw PASSING.test(error.data.error) ? new Error(message) : new Refusal(message);
    });
  }

  let known: Workspace | undefined;
  async function workspace(signal = AbortSignal.timeout(WORKSPACE_WITHIN_MS)): Promise<Workspace> {
    if (known) return known;
    const {
      team_id: id,
      user_id: bot,
      enterprise_id: enterprise,
      team = id,
    } = await call(signal, ({ auth }) => auth.test());
    if (!id || !bot) throw new Error('Slack names no workspace for the bot token.');
    known = { id, bot, enterprise, name: team ?? id };
    return known;
  }

  const read = (payload: unknown): Promise<Reading> =>
    readPayload(payload, () =>
      workspace().catch((error) => {
        throw new Problem('unavailable', `The bot token could not be checked. ${messageOf(error)}`);
      }),
    );

  return {
    limits: { chars: 2900, buttons: 10, labelChars: 75 },
    pace: { burst: 4, intervalMs: 1000 },
    secrets: [botToken, signingSecret ?? '', appToken ?? ''],

    async read(request) {
      if (!signingSecret)
        throw new Problem('unauthenticated', 'This channel has no signingSecret, and uses Socket Mode.');
      const scheme = { scheme: 'slack' as const, secret: [signingSecret], tolerance: SIGNATURE_AGE_MS };
      const why = whyUnverified(scheme, request, clock.now());
      if (why) throw new Problem('unauthenticated', why);
      const text = Buffer.from(request.body).toString();
      const isForm = request.headers['content-type']?.startsWith('application/x-www-form-urlencoded');
      return read(jsonOf(isForm ? (new URLSearchParams(text).get('payload') ?? '{}') : text));
    },

    listen: appToken
      ? (take) =>
          listenToSocket({ appToken, logger, clientOptions: options }, log, async (payload) =>
            take((await read(payload)).events),
          )
      : undefined,

    async addressesOf({ account }, signal) {
      const [{ id, enterprise }, { user }] = [
        await workspace(signal),
        await call(signal, ({ users }) => users.info({ user: account })),
      ];
      // In a shared channel, another company's workspace vouches for its own people's addresses.
      const isOurs = user?.team_id === id || (enterprise && user?.enterprise_user?.enterprise_id === enterprise);
      return isOurs && !user?.is_bot && !user?.deleted && user?.profile?.email ? [user.profile.email] : [];
    },
    handleOf: ({ aliases, email }) => aliases.find((alias) => USER_ID.test(alias)) ?? email,
    async findAccount(handle, signal) {
      if (USER_ID.test(handle)) return handle;
      return (await call(signal, ({ users }) => users.lookupByEmail({ email: handle }))).user?.id ?? '';
    },
    download: ({ source }, signal) => downloadFrom(source, [/^files\.slack\.com$/, apiUrl], botToken, signal),

    async open(account, signal) {
      const { channel } = await call(signal, ({ conversations }) => conversations.open({ users: account }));
      if (!channel?.id) throw new Error('Slack opened no conversation.');
      return { conversation: channel.id };
    },
    async post({ conversation: channel, thread }, card, signal) {
      const message = {
        channel,
        thread_ts: thread,
        unfurl_links: false,
        unfurl_media: false,
        mrkdwn: false,
        ...toMessage(card),
      };
      return (await call(signal, ({ chat }) => chat.postMessage(message))).ts ?? '';
    },
    async update({ conversation: channel }, ts, card, signal) {
      await call(signal, ({ chat }) => chat.update({ channel, ts, ...toMessage(card) }));
    },

    check: async (signal) => `The bot token belongs to the workspace ${(await workspace(signal)).name}.`,
  };
}

/** The SDK prints to the console, and every failure reaches us as an error anyway. */
function silent(): Logger {
  const ignore = () => {};
  return {
    debug: ignore,
    info: ignore,
    warn: ignore,
    error: ignore,
    setLevel: ignore,
    setName: ignore,
    getLevel: () => LogLevel.ERROR,
  };
}
