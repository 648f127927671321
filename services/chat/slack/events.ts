import { z } from 'zod';
import { Problem } from '../../../domain/base/problem.ts';
import { Name } from '../../../domain/base/text.ts';
import type { ChatEvent } from '../../../domain/chat/event.ts';
import { readToken } from '../../../domain/view/press.ts';
import type { Reading } from '../platform.ts';
import { COMMENT } from './blocks.ts';

export interface Workspace {
  id: string;
  name: string;
  /** The bot's own user id. */
  bot: string;
  enterprise?: string;
}

const Challenge = z.object({ type: z.literal('url_verification'), challenge: z.string() });

const Callback = z.object({ type: z.literal('event_callback'), team_id: z.string(), event: z.unknown() });

/** Any other subtype is an edit, a deletion or a notice. A message of a bot has a `bot_id`. */
const Message = z.object({
  type: z.enum(['message', 'app_mention']),
  subtype: z.enum(['file_share', 'thread_broadcast']).optional(),
  bot_id: z.null().optional(),
  user: Name,
  text: z.string().default(''),
  channel: Name,
  ts: Name,
  thread_ts: Name.optional(),
  files: z
    .array(z.object({ name: z.string(), mimetype: z.string(), url_private_download: z.string() }).partial())
    .default([]),
});

const Actions = z.object({
  type: z.literal('block_actions'),
  team: z.object({ id: z.string() }),
  user: z.object({ id: Name }),
  channel: z.object({ id: Name }).optional(),
  container: z.object({ channel_id: Name.optional() }).optional(),
  actions: z.array(z.object({ value: z.string().optional(), action_ts: z.string().optional() })),
  state: z
    .object({ values: z.record(z.string(), z.record(z.string(), z.object({ value: z.string().nullish() }))) })
    .optional(),
});

/** Translates a verified payload, from HTTP or the socket. One of any other kind has no events. */
export async function readPayload(payload: unknown, workspace: () => Promise<Workspace>): Promise<Reading> {
  const { data: known } = z.union([Challenge, Callback, Actions]).safeParse(payload);
  if (!known) return { events: [] };
  if (known.type === 'url_verification') return { events: [], respond: () => ({ challenge: known.challenge }) };
  const { id, bot } = await workspace();
  if ((known.type === 'event_callback' ? known.team_id : known.team.id) !== id)
    throw new Problem('forbidden', "This comes from another workspace than the bot token's.");
  return { events: known.type === 'event_callback' ? messageIn(known.event, bot) : pressesIn(known) };
}

function messageIn(event: unknown, bot: string): ChatEvent[] {
  const { data } = Message.safeParse(event);
  if (!data || data.user === bot) return [];
  const { user, text, channel, ts, thread_ts: parent, files } = data;
  const shared = !isDirect(channel);
  const overheard = shared && data.type === 'message' && !text.includes(`<@${bot}`);
  // What mentions someone else is said to them.
  if (overheard && (!parent || text.includes('<@'))) return [];
  const thread = shared ? (parent ?? ts) : undefined;
  return [
    {
      kind: 'message',
      // Not the event's id: a mention arrives both as `message` and as `app_mention`.
      id: `${channel} ${ts}`,
      ...{ account: user, handles: handlesOf(user), shared, overheard },
      place: { conversation: channel, thread },
      thread: thread && `${channel} ${thread}`,
      replyTo: shared ? undefined : parent,
      text: asTyped(text, bot),
      attachments: files.map(({ name = 'file', mimetype, url_private_download: source = '' }) => ({
        name,
        type: mimetype,
        source,
      })),
    },
  ];
}

/** A link button and a text field send actions too, with no token. */
function pressesIn({ user, channel, container, actions, state }: z.infer<typeof Actions>): ChatEvent[] {
  const conversation = channel?.id ?? container?.channel_id ?? user.id;
  const fields = Object.values(state?.values ?? {});
  const comment = fields.map((block) => block[COMMENT]?.value).find(Boolean) ?? undefined;
  return actions.flatMap(({ value: token = '', action_ts: at }): ChatEvent[] => {
    const deed = { id: `${user.id} ${at} ${token}`, account: user.id, handles: handlesOf(user.id) };
    return readToken(token)
      ? [{ kind: 'press', ...deed, place: { conversation }, shared: !isDirect(conversation), token, comment }]
      : [];
  });
}

const handlesOf = (user: string) => [`slack:${user}`, user];
const isDirect = (conversation: string) => conversation.startsWith('D');

/** Undoes Slack's markup: it wraps mentions and addresses in angle brackets, and escapes three characters. */
function asTyped(text: string, bot: string): string {
  const unwrapped = text.replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_whole, target: string, label?: string) => {
    if (target === `@${bot}`) return '';
    if (/^[@#!]/.test(target)) return (target[0] === '#' ? '#' : '@') + (label?.replace(/^@/, '') || target.slice(1));
    const address = target.replace(/^(?:mailto|tel):/, '');
    return !label ? address : address.endsWith(label) ? label : `${label} (${address})`;
  });
  return unwrapped.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&').trim();
}
