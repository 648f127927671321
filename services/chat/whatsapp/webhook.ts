import mime from 'mime';
import { z } from 'zod';
import { toMs } from '../../../domain/base/duration.ts';
import { fieldErrors, Problem } from '../../../domain/base/problem.ts';
import { clip, Name } from '../../../domain/base/text.ts';
import type { ChatEvent, Deed, LateFailure } from '../../../domain/chat/event.ts';
import { WITH_REASON } from './messages.ts';

/** The signature covers no time of sending. WhatsApp retries for seven days, so anything older is a replay. */
const OLDEST_MS = toMs('8d');
const WINDOW_CLOSED = 131047;
/** Outages, an expired token, and the rate limits of the app, the account, the number and one conversation. */
const PASSING = [0, 1, 2, 4, 190, 80007, 130429, 131000, 131016, 131048, 131056, 133004];
const MAX_DETAIL = 300;

export const GraphError = z.object({ code: z.number(), title: z.string().optional(), message: z.string().optional() });
type GraphError = z.infer<typeof GraphError>;

export function causeOf({ code }: GraphError): LateFailure['cause'] {
  return code === WINDOW_CLOSED ? 'window' : PASSING.includes(code) ? 'passing' : 'lasting';
}

export function describeError({ code, title, message }: GraphError): string {
  return clip(`Error ${code}: ${message ?? title ?? 'no description'}`, MAX_DETAIL);
}

const Media = z.object({
  id: z.string(),
  mime_type: z.string(),
  filename: z.string().optional(),
  caption: z.string().optional(),
});

const Message = z.object({
  id: z.string(),
  type: z.string(),
  timestamp: z.coerce.number(),
  // Someone who hides their number has only the second.
  from: Name.optional(),
  from_user_id: Name.optional(),
  context: z.object({ id: z.string().optional() }).optional(),
  text: z.object({ body: z.string() }).optional(),
  interactive: z.object({ button_reply: z.object({ id: z.string() }).optional() }).optional(),
  document: Media.optional(),
  image: Media.optional(),
});

const Status = z.object({
  id: z.string(),
  status: z.string(),
  recipient_id: Name.optional(),
  recipient_user_id: Name.optional(),
  errors: z.array(GraphError).default([]),
});

const Value = z.object({
  metadata: z.object({ phone_number_id: z.string() }).optional(),
  messages: z.array(Message).default([]),
  statuses: z.array(Status).default([]),
});

const Webhook = z.object({ entry: z.array(z.object({ changes: z.array(z.object({ value: Value })).default([]) })) });

/** One app's webhook gets the events of all its numbers. Those of another number are left out. */
export function readWebhook(body: unknown, phoneNumberId: string, now: number): ChatEvent[] {
  const { data, error } = Webhook.safeParse(body);
  if (error) throw Problem.invalid(fieldErrors(error));
  const values = data.entry.flatMap(({ changes }) => changes.map(({ value }) => value));
  return values
    .filter(({ metadata }) => metadata?.phone_number_id === phoneNumberId)
    .flatMap(({ messages, statuses }) => [
      ...messages.filter(({ timestamp }) => now - timestamp * 1000 < OLDEST_MS).flatMap(eventOf),
      ...statuses.flatMap(failureOf),
    ]);
}

function eventOf(message: z.infer<typeof Message>): ChatEvent[] {
  const { id, type, from, from_user_id: userId, interactive } = message;
  const account = from ?? userId;
  if (!account || type === 'reaction' || type === 'system') return [];
  const byNumber = from ? [`whatsapp:+${from}`, `whatsapp:${from}`, `+${from}`, `tel:+${from}`] : [];
  const handles = [...byNumber, ...(userId ? [`whatsapp:${userId}`] : [])];
  const deed: Deed = { id, account, handles, place: { conversation: account }, at: message.timestamp * 1000 };

  // A template's button, which only opens the window.
  if (type === 'button') return [{ kind: 'contact', asksMore: true, ...deed }];
  const pressed = interactive?.button_reply?.id;
  if (pressed) {
    const commentFollows = pressed.startsWith(WITH_REASON);
    return [
      { kind: 'press', ...deed, token: commentFollows ? pressed.slice(WITH_REASON.length) : pressed, commentFollows },
    ];
  }
  const media = message.document ?? message.image;
  const name = media?.filename ?? `picture.${mime.getExtension(media?.mime_type ?? '') ?? 'bin'}`;
  const attachments = media ? [{ name, type: media.mime_type, source: media.id }] : [];
  return [
    {
      kind: 'message',
      ...deed,
      text: message.text?.body ?? media?.caption ?? '',
      attachments,
      replyTo: message.context?.id,
    },
  ];
}

function failureOf({ id, status, errors: [error = { code: -1 }], ...to }: z.infer<typeof Status>): ChatEvent[] {
  const account = to.recipient_id ?? to.recipient_user_id;
  if (status !== 'failed' || !account) return [];
  return [
    { kind: 'failure', id: `failed ${id}`, account, messageId: id, error: describeError(error), cause: causeOf(error) },
  ];
}
