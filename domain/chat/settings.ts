import { z } from 'zod';
import { Duration } from '../base/duration.ts';
import { Name, Slug } from '../base/text.ts';
import { DEFAULT_TENANT } from '../identity/identity.ts';
import { Retry } from '../tools/retry.ts';
import { Timeout } from '../tools/tool.ts';

export const PlatformName = z.enum(['slack', 'teams', 'whatsapp']);
export type PlatformName = z.infer<typeof PlatformName>;

const Text = z.string('must be text, in quotes').trim().min(1, 'must not be empty');
const Address = z
  .url({ protocol: /^https?$/, error: 'must be an http or https address' })
  .transform((url) => url.replace(/\/+$/, ''));

const Slack = z
  .strictObject({
    botToken: Text,
    /** For events over HTTP. */
    signingSecret: Text.optional(),
    /** For Socket Mode, which needs no public address. */
    appToken: Text.optional(),
    apiUrl: Address.default('https://slack.com/api'),
  })
  .refine(
    ({ signingSecret, appToken }) => signingSecret || appToken,
    'needs signingSecret, or appToken for Socket Mode',
  );
export type SlackSettings = z.infer<typeof Slack>;

const Teams = z.strictObject({
  appId: Text,
  clientSecret: Text,
  /** The Entra tenant. An activity from any other is refused. */
  tenantId: z.guid('must be the id of the Entra tenant').toLowerCase(),
  /** Where to reach someone who has not written yet. The next three differ in the government clouds. */
  serviceUrl: Address.default('https://smba.trafficmanager.net/teams'),
  loginUrl: Address.default('https://login.microsoftonline.com'),
  keysUrl: Address.default('https://login.botframework.com/v1/.well-known/keys'),
  issuer: Address.default('https://api.botframework.com'),
});
export type TeamsSettings = z.infer<typeof Teams>;

const WhatsApp = z.strictObject({
  phoneNumberId: z
    .union([Text, z.int().transform(String)], 'must be text, in quotes')
    .pipe(z.string().regex(/^\d+$/, 'must be digits')),
  accessToken: Text,
  appSecret: Text,
  verifyToken: Text,
  /** An approved template with one variable in its body. Without it, nothing can be sent after 24 hours of silence. */
  template: z.strictObject({ name: Text, language: Text.default('en') }).optional(),
  apiUrl: Address.default('https://graph.facebook.com/v23.0'),
});
export type WhatsAppSettings = z.infer<typeof WhatsApp>;

const Channel = z.strictObject({
  /** Takes each new subject. */
  agent: Slug,
  slack: Slack.optional(),
  teams: Teams.optional(),
  whatsapp: WhatsApp.optional(),
  /** Whose directory its senders are found in. */
  tenant: Name.default(DEFAULT_TENANT),
  /** With false, it carries only the replies, questions and outcomes of requests that were made on it. */
  notify: z.boolean().default(true),
  /** By default a message goes by the person's next channel, or by mail, after about 30 minutes. */
  retry: Retry.omit({ outage: true })
    .extend({ attempts: z.int().min(1).default(10), backoff: Duration.default('5s') })
    .prefault({}),
  timeout: Timeout.default('15s'),
});
export type ChatSettings = z.infer<typeof Channel> & { name: string; platform: PlatformName };

/** Messages of the API and of the portal come on these. */
const RESERVED = ['default', 'portal'];

export const ChannelSettings = z.record(Name, Channel).superRefine((channels, context) => {
  for (const [name, channel] of Object.entries(channels)) {
    const platforms = PlatformName.options.filter((platform) => channel[platform]);
    const refuse = (message: string) => context.addIssue({ code: 'custom', path: [name], message });
    if (platforms.length > 1) refuse(`takes one platform, not ${platforms.join(' and ')}`);
    if (platforms[0] && (RESERVED.includes(name) || !Slug.safeParse(name).success))
      refuse(`needs a name of letters, digits, "_" or "-" for ${platforms[0]}, other than ${RESERVED.join(' and ')}`);
  }
});
export type ChannelSettings = z.infer<typeof ChannelSettings>;

/** The channels that have a platform, in the order of the file. */
export function chatsOf(channels: ChannelSettings): ChatSettings[] {
  return Object.entries(channels).flatMap(([name, channel]) => {
    const platform = PlatformName.options.find((each) => channel[each]);
    return platform ? { ...channel, name, platform } : [];
  });
}
