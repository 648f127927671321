import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { Slug } from '../../domain/base/text.ts';
import { ChannelSummary, ChatReceipt } from '../../domain/chat/event.ts';
import { type Caller, requireRole } from '../../domain/identity/identity.ts';
import { findFaults } from '../../services/chat/faults.ts';
import { listReceipts } from '../../services/store/queues/chat-events.ts';
import { acceptRawBodies, rawRequest } from '../http/raw-request.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Channels');
const NameParams = z.object({ name: Slug });
const noChannel = (name: string) => new Problem('not_found', `There is no chat channel ${name}.`);

/** Needs no key: each platform signs its requests. */
export function platformRoutes(app: Api, { chat, limiter }: Services): void {
  acceptRawBodies(app);

  app.post(
    '/channels/:name',
    operation('deliverToChannel', 'Receive a message or a press from Slack, Teams or WhatsApp', {
      description: "The body and the reply are the platform's own. A 200 means that it is committed.",
      security: [],
      params: NameParams,
      body: z.unknown(),
      response: { 200: z.unknown() },
    }),
    async (request, reply) => {
      const channel = chat?.channels.get(request.params.name);
      if (!chat || !channel) throw noChannel(request.params.name);
      return reply.send(await limiter.countingFailure(request, () => chat.receive(channel, rawRequest(request))));
    },
  );

  app.get(
    '/channels/:name',
    operation('confirmChannel', "Answer WhatsApp's test of the webhook", {
      security: [],
      params: NameParams,
      querystring: z.record(z.string(), z.string()),
    }),
    async (request, reply) => {
      const challenge = chat?.channels.get(request.params.name)?.platform.challenge;
      if (!challenge) throw noChannel(request.params.name);
      const echo = await limiter.countingFailure(request, async () => challenge(request.query));
      return reply.type('text/plain').send(echo);
    },
  );
}

export function channelRoutes(app: Api, { db, chat, publicUrl, configuredUrl }: Services): void {
  function channelsFor(caller: Caller) {
    requireRole(caller, 'operator', 'admin');
    return [...(chat?.channels.values() ?? [])].filter(({ settings }) => settings.tenant === caller.tenant);
  }

  app.get(
    '/channels',
    operation('listChannels', "List the tenant's chat channels", { response: { 200: pageOf(ChannelSummary) } }),
    async ({ caller }) => {
      const items: ChannelSummary[] = [];
      for (const { settings } of channelsFor(caller)) {
        const { name, platform, agent } = settings;
        const socket = chat?.sockets.get(name);
        items.push({
          ...{ name, platform, agent },
          url: `${publicUrl().replace(/\/+$/, '')}/v1/channels/${name}`,
          socket: socket && (socket.connected ? 'connected' : 'disconnected'),
          warnings: await findFaults(db, settings, configuredUrl),
          lastReceipt: (await listReceipts(db, name, { limit: 1 })).items[0],
        });
      }
      return { items, nextCursor: null };
    },
  );

  app.get(
    '/channels/:name/receipts',
    operation('listChatReceipts', "List what became of a channel's recent events, newest first", {
      params: NameParams,
      querystring: PageQuery,
      response: { 200: pageOf(ChatReceipt) },
    }),
    ({ caller, params: { name }, query }) => {
      if (!channelsFor(caller).some((channel) => channel.name === name)) throw noChannel(name);
      return listReceipts(db, name, query);
    },
  );
}
