import { z } from 'zod';
import { durationMs } from '../base/duration.ts';

const Origin = z
  .string()
  .trim()
  .refine(
    (text) => /^[a-z][\w+.-]*:\/\/[^/?#@*\s]+\/?$/i.test(text) && URL.canParse(text),
    'must be a scheme and a host with no path or wildcard, such as https://app.example',
  )
  .transform((text) => `${new URL(text).protocol}//${new URL(text).host}`);

/** How the API serves MCP, A2A, AG-UI and the AI SDK's chat. */
export const ProtocolSettings = z.strictObject({
  /** The web pages that may call the API from a browser, with a key or a token. */
  origins: z.array(Origin).default([]),
  mcp: z
    .strictObject({
      /** How long a call waits for its mission. Most clients give up after 60 s, and then never learn the mission's id. */
      wait: durationMs('45s', '0s', '1h'),
      /** What clients are told to ask the sign-in provider for. Default: `auth.oidc.scopes`. */
      scopes: z.array(z.string().regex(/^\S+$/, 'must be one scope')).optional(),
    })
    .prefault({}),
});
export type ProtocolSettings = z.infer<typeof ProtocolSettings>;
