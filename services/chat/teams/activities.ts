import mime from 'mime';
import { z } from 'zod';
import { fieldErrors, Problem } from '../../../domain/base/problem.ts';
import { Name } from '../../../domain/base/text.ts';
import type { Attachment, ChatEvent, Deed } from '../../../domain/chat/event.ts';
import type { Reading } from '../platform.ts';

const Pressed = z.object({ token: z.string(), comment: z.string().optional() });
const Executed = z.object({ action: z.object({ data: Pressed }), trigger: z.literal('manual').optional() });

const Activity = z.object({
  type: z.string(),
  name: z.string().optional(),
  id: z.string(),
  channelId: z.string(),
  serviceUrl: z.string(),
  from: z.object({ id: Name, aadObjectId: Name.optional(), role: z.string().optional() }),
  recipient: z.object({ id: z.string() }),
  conversation: z.object({ id: z.string(), conversationType: z.string().optional(), tenantId: z.string().optional() }),
  channelData: z.object({ tenant: z.object({ id: z.string() }).optional() }).optional(),
  action: z.string().optional(),
  text: z.string().default(''),
  value: z.unknown().optional(),
  entities: z
    .array(z.object({ text: z.string().optional(), mentioned: z.object({ id: z.string() }).optional() }))
    .default([]),
  attachments: z
    .array(
      z.object({
        contentType: z.string(),
        contentUrl: z.string().optional(),
        name: z.string().nullish(),
        content: z.unknown().optional(),
      }),
    )
    .default([]),
});
type Activity = z.infer<typeof Activity>;

const FILE = 'application/vnd.microsoft.teams.file.download.info';
const Download = z.object({ downloadUrl: z.string() });

const bare = (url: string) => url.replace(/\/+$/, '');

/** Translates an activity whose token was issued for `service`. */
export function readActivity(body: unknown, { service, tenantId }: { service: string; tenantId: string }): Reading {
  const { data: activity, error } = Activity.safeParse(body);
  if (error) throw Problem.invalid(fieldErrors(error));
  const { type, id, from, conversation } = activity;
  // Replies go to this address with the bot's own token.
  if (bare(activity.serviceUrl) !== bare(service))
    throw new Problem('forbidden', "The activity's serviceUrl is not the token's.");
  if (
    activity.channelId !== 'msteams' ||
    (conversation.tenantId ?? activity.channelData?.tenant?.id)?.toLowerCase() !== tenantId
  )
    throw new Problem('forbidden', 'This does not come from Teams in the configured tenant.');
  if (from.id.startsWith('28:') || from.role === 'bot') return { events: [] };

  const deed: Deed = {
    id: `${conversation.id} ${type} ${id}`,
    account: from.id,
    handles: from.aadObjectId ? [`teams:${from.aadObjectId}`, from.aadObjectId] : [],
    place: { conversation: conversation.id, service: bare(service) },
    shared: conversation.conversationType !== 'personal',
  };
  const events = eventsIn(activity, deed);
  if (activity.name !== 'adaptiveCard/action') return { events };
  return {
    events,
    respond: (value = 'Received.') => ({ statusCode: 200, type: 'application/vnd.microsoft.activity.message', value }),
  };
}

function eventsIn(activity: Activity, deed: Deed): ChatEvent[] {
  const { type, value, action } = activity;
  // An older client sends `Action.Submit` as a message with a value.
  const pressed = type === 'invoke' ? Executed.safeParse(value).data?.action.data : Pressed.safeParse(value).data;
  if (pressed && (type === 'invoke' || type === 'message')) return [{ kind: 'press', ...deed, ...pressed }];
  if (type === 'installationUpdate' && action === 'add' && !deed.shared) return [{ kind: 'contact', ...deed }];
  return type === 'message' && value === undefined ? messageIn(activity, deed) : [];
}

function messageIn({ text, entities, recipient, conversation, attachments }: Activity, deed: Deed): ChatEvent[] {
  const mentions = entities.filter(({ mentioned }) => mentioned);
  const own = mentions.find(({ mentioned }) => mentioned?.id === recipient.id);
  const thread = conversation.id.includes(';messageid=') ? conversation.id : undefined;
  const overheard = deed.shared && !own;
  if (overheard && (!thread || mentions.length > 0)) return [];
  const said = own ? text.replace(own.text ?? /<at>[^<]*<\/at>/, '') : text;
  const typed = said
    .replace(/<at>([^<]*)<\/at>/g, '@$1')
    .replaceAll('&nbsp;', ' ')
    .trim();
  return [{ kind: 'message', ...deed, thread, overheard, text: typed, attachments: attachments.flatMap(attachmentOf) }];
}

/** Each message also has its own text as an attachment of HTML. */
function attachmentOf({ contentType, contentUrl, name, content }: Activity['attachments'][number]): Attachment[] {
  const source =
    contentType === FILE
      ? Download.safeParse(content).data?.downloadUrl
      : contentType.startsWith('image/')
        ? contentUrl
        : undefined;
  if (!source) return [];
  // A pasted picture has no name, and the type `image/*`.
  return [{ name: name ?? 'picture', type: mime.getType(name ?? '') ?? undefined, source }];
}
