import type { ToolContext } from '../../domain/tools/tool.ts';
import { redactor } from '../secrets.ts';
import type { Redact } from './credentials.ts';
import { type Sent, send } from './exchange.ts';

/** One call's way to a server: `send` adds the tokens, and `redact` knows each token that was sent. */
export interface Access {
  send: typeof send;
  redact: Redact;
}

/** For whom a request is made. */
export type Acting = Pick<ToolContext, 'requester' | 'agent' | 'missionId'>;

/** There is no context for a request that belongs to no mission, such as a listing of tools. */
export type AccessFor = (context?: Acting) => Access;

export interface TokenSource {
  header: string;
  get(context?: Acting): Promise<string>;
  /** Told of a token that got a 401. True if `get` will now give another. */
  refused?(token: string): boolean;
}

export function accessWith(sources: TokenSource[], redactSettings: Redact): AccessFor {
  return (context) => {
    const used = new Set<string>();
    let redactTokens: Redact = (text) => text;

    async function attempt(url: string | URL, init: Sent) {
      const headers = new Headers(init.headers);
      const tokens = new Map<TokenSource, string>();
      for (const source of sources) {
        const token = await source.get(context);
        tokens.set(source, token);
        headers.set(source.header, source.header.toLowerCase() === 'authorization' ? `Bearer ${token}` : token);
        if (!used.has(token)) redactTokens = redactor(used.add(token));
      }
      const response = await send(url, { ...init, headers: [...headers] });
      const renewable = response.status === 401 && [...tokens].some(([source, token]) => source.refused?.(token));
      return { response, renewable };
    }

    return {
      redact: (text) => redactSettings(redactTokens(text)),
      async send(url, init = {}) {
        const { response, renewable } = await attempt(url, init);
        if (!renewable) return response;
        // A token can be revoked before it expires. A 401 did nothing, so even an unsafe call may be sent again.
        await response.body?.cancel();
        return (await attempt(url, init)).response;
      },
    };
  };
}
