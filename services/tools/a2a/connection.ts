import type { AgentCard } from '@a2a-js/sdk';
import { type Client, ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import { quoteLongIntegers } from '../../../domain/base/digits.ts';
import { messageOf, RetryableError } from '../../../domain/base/failure.ts';
import { clip } from '../../../domain/base/text.ts';
import type { AccessFor, Acting } from '../access.ts';
import { type Redact, withoutUserInfo } from '../credentials.ts';
import { errorOf, readText, unusable } from '../exchange.ts';

export interface RemoteSettings {
  url: string;
  card?: string;
  headers: Record<string, string>;
  maxResponseBytes: number;
  poll: number;
}

/** One call's way to the agent. */
export interface Session {
  client: Client;
  /** Undefined for an address on another server. */
  download(url: string): Promise<Response> | undefined;
  redact: Redact;
}

const CARD_KEPT_MS = 5 * 60_000;
const legacyCompat = { enabled: true };

/** A remote A2A agent, of version 1.0 or 0.3, over JSON-RPC. Its credentials go to no origin but that of its `url`. */
export class Remote {
  readonly name: string;
  readonly settings: RemoteSettings;
  readonly #accessFor: AccessFor;
  #card: { value: AgentCard; at: number } | undefined;

  constructor(name: string, settings: RemoteSettings, accessFor: AccessFor) {
    this.name = name;
    this.settings = { ...settings, ...withoutUserInfo(settings) };
    this.#accessFor = accessFor;
  }

  /** Throws a `RetryableError`, since nothing has been asked of the agent yet. */
  async open(signal: AbortSignal, context?: Acting & { traceparent?: string }): Promise<Session & { card: AgentCard }> {
    const { url, headers, maxResponseBytes } = this.settings;
    const { send, redact } = this.#accessFor(context);
    const isOwn = (address: string) => URL.canParse(address) && new URL(address).origin === new URL(url).origin;

    async function request(address: string, init: RequestInit = {}): Promise<Response> {
      const own = {
        ...Object.fromEntries(new Headers(init.headers)),
        ...(context?.traceparent && { traceparent: context.traceparent }),
      };
      if (!isOwn(address)) return fetch(address, { headers: own, redirect: 'error', signal });
      const all = new Headers(headers);
      for (const [name, value] of Object.entries(own)) all.set(name, value);
      return send(address, { ...init, headers: all, signal });
    }

    const fetchImpl: typeof fetch = async (address, init) => {
      const response = await request(String(address), init);
      // Some servers send a JSON-RPC error under a status of its own.
      const mayBeAnswer = init?.method === 'POST' && [400, 404].includes(response.status);
      if (!response.ok && !mayBeAnswer) throw await errorOf(response, redact);
      const { text, whole } = await readText(response, maxResponseBytes);
      if (!response.ok && !text.includes('"jsonrpc"')) throw await errorOf(new Response(text, response), redact);
      if (!whole) throw unusable(`is over ${maxResponseBytes} bytes`);
      return new Response(quoteLongIntegers(text), { headers: { 'content-type': 'application/json' } });
    };

    try {
      const card = await this.#readCard(fetchImpl);
      const offered = (card.supportedInterfaces ?? []).filter(({ protocolBinding }) =>
        /^jsonrpc$/i.test(protocolBinding),
      );
      const supportedInterfaces = offered.filter((each) => isOwn(each.url));
      if (!offered[0]) throw new Error('Its card offers no JSON-RPC interface.');
      if (!supportedInterfaces[0]) {
        const advice = `If that is right, make it a2a.${this.name}.url, and give the card's address as card.`;
        throw new Error(
          `Its card sends calls to ${clip(String(offered[0].url), 200)}, which is another origin. ${advice}`,
        );
      }
      const factory = new ClientFactory({
        transports: [new JsonRpcTransportFactory({ fetchImpl, legacyCompat })],
        cardResolver: { resolve: async () => ({ ...card, supportedInterfaces }) },
      });
      const download = (address: string) => (isOwn(address) ? request(address) : undefined);
      return { card, client: await factory.createFromUrl(url), download, redact };
    } catch (error) {
      this.#card = undefined;
      throw new RetryableError(redact(`The card of ${this.name} could not be used. ${messageOf(error)}`));
    }
  }

  async #readCard(fetchImpl: typeof fetch): Promise<AgentCard> {
    const { url, card = `${url.replace(/\/$/, '')}/.well-known/agent-card.json` } = this.settings;
    if (!this.#card || Date.now() - this.#card.at > CARD_KEPT_MS) {
      const value = await new DefaultAgentCardResolver({ fetchImpl, legacyCompat }).resolve(card, card);
      this.#card = { value, at: Date.now() };
    }
    return this.#card.value;
  }
}

/** A card, as the description of a tool. */
export function describeCard({ name, description, skills = [] }: AgentCard): string {
  const offers = skills.flatMap((skill) =>
    skill.description === description ? [] : `- ${skill.name}: ${skill.description}`,
  );
  return clip([description || `The agent ${name}.`, ...offers].join('\n'), 4000);
}
