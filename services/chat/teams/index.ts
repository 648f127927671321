import { ConversationClient } from '@microsoft/teams.api';
import { z } from 'zod';
import { clip } from '../../../domain/base/text.ts';
import type { TeamsSettings } from '../../../domain/chat/settings.ts';
import { retryAfterMs } from '../../http.ts';
import { clientCredentials } from '../../tools/oauth.ts';
import { downloadFrom, jsonOf, statusError } from '../http.ts';
import type { Platform } from '../platform.ts';
import { readActivity } from './activities.ts';
import { toActivity } from './cards.ts';
import { tokenVerifier } from './token.ts';

const MAX_REPLY_BYTES = 1_000_000;
const MAX_DETAIL = 300;
const SHAREPOINT = /\.sharepoint\.(?:com|us)$/;
const PICTURES = /^smba\.trafficmanager\.net$|\.asm\.skype\.com$/;

/** How the SDK's HTTP client reports a status outside 2xx. */
const HttpError = z.object({
  response: z.object({
    status: z.number(),
    data: z.unknown(),
    headers: z.looseObject({ 'retry-after': z.string().optional() }),
  }),
});

export function teamsPlatform(settings: TeamsSettings): Platform {
  const { appId, clientSecret, tenantId, serviceUrl, loginUrl, issuer } = settings;
  const tokenUrl = `${loginUrl}/${tenantId}/oauth2/v2.0/token`;
  const tokens = clientCredentials({
    tokenUrl,
    clientId: appId,
    clientSecret,
    clientAuth: 'post',
    scope: `${issuer}/.default`,
  });
  const verify = tokenVerifier(settings);

  async function call<Result>(
    service = serviceUrl,
    signal: AbortSignal,
    method: (client: ConversationClient) => Promise<Result>,
  ) {
    const token = await tokens.get();
    // Through `fetch`, so that the process's proxy settings apply.
    const transport = {
      adapter: 'fetch',
      signal,
      maxContentLength: MAX_REPLY_BYTES,
      fetchOptions: { redirect: 'manual' },
    };
    const client = new ConversationClient(service, {
      token,
      interceptors: [{ request: ({ config }) => Object.assign(config, transport) }],
    });
    return method(client).catch((error) => {
      const { response } = HttpError.safeParse(error).data ?? {};
      if (!response) throw error;
      const { status, data, headers } = response;
      if (status === 401) tokens.refused?.(token);
      const pauseMs = retryAfterMs(new Headers({ 'retry-after': headers['retry-after'] ?? '' }));
      throw statusError(status, `Teams answered ${status}: ${clip(JSON.stringify(data) ?? '', MAX_DETAIL)}`, pauseMs);
    });
  }

  return {
    // A message may take 40 KB as UTF-16, and JSON can write one character as six.
    limits: { chars: 2500, buttons: 5, labelChars: 75 },
    pace: { burst: 4, intervalMs: 500 },
    secrets: [clientSecret],

    async read({ headers, body }) {
      const service = await verify(headers.authorization);
      return readActivity(jsonOf(body), { service, tenantId });
    },

    async addressesOf({ account, place }, signal) {
      const member = await call(place.service, signal, (client) => client.getMemberById(place.conversation, account));
      // In a federated chat, another tenant vouches for its own people's addresses.
      return member.tenantId?.toLowerCase() === tenantId
        ? [member.userPrincipalName, member.email].flatMap((each) => each || [])
        : [];
    },
    // A directory that came from Entra has its object ids as ids.
    handleOf: ({ id }) => (z.guid().safeParse(id).success ? id : undefined),
    findAccount: async (objectId) => objectId,
    async download({ source }, signal) {
      // A file's address carries its own authorization. A pasted picture needs the bot's token.
      const isFile = URL.canParse(source) && SHAREPOINT.test(new URL(source).hostname);
      return isFile
        ? downloadFrom(source, [SHAREPOINT], undefined, signal)
        : downloadFrom(source, [PICTURES, serviceUrl], await tokens.get(), signal);
    },

    async open(account, signal) {
      const members = [{ id: account, name: '', role: 'user' as const }];
      const wanted = {
        isGroup: false,
        bot: { id: `28:${appId}` },
        members,
        tenantId,
        channelData: { tenant: { id: tenantId } },
      };
      return { conversation: (await call(serviceUrl, signal, (client) => client.create(wanted))).id };
    },
    post: async ({ conversation, service }, card, signal) =>
      (await call(service, signal, (client) => client.createActivity(conversation, toActivity(card)))).id,
    async update({ conversation, service }, id, card, signal) {
      await call(service, signal, (client) => client.updateActivity(conversation, id, toActivity(card)));
    },

    check: () => tokens.get().then(() => 'Entra accepts the app id and its secret.'),
  };
}
