import { z } from 'zod';
import { PlatformName } from './settings.ts';

/** Where a message can be posted. */
export interface Place {
  conversation: string;
  /** The message under which Slack keeps the replies. */
  thread?: string;
  /** The Teams server that holds the conversation. */
  service?: string;
}

export interface Attachment {
  name: string;
  /** Default: the type that its download states. */
  type?: string;
  /** What its platform needs to download it: an address or an id. */
  source: string;
}

/** Something that a person did. */
export interface Deed {
  /** The same each time that the platform repeats it. */
  id: string;
  /** The person's id on the platform. */
  account: string;
  /** What the directory may know them by, most certain first. */
  handles: string[];
  place: Place;
  /** Other people can read the place. */
  shared?: boolean;
  /** When they did it, if the platform may report it much later. */
  at?: number;
}

export interface ChatMessage extends Deed {
  kind: 'message';
  text: string;
  attachments: Attachment[];
  /** The platform's thread, in a shared place that has threads. */
  thread?: string;
  /** It does not mention the bot, and so counts only on a thread on which its sender has asked something. */
  overheard?: boolean;
  /** The id of the message that it answers. */
  replyTo?: string;
}

export interface ChatPress extends Deed {
  kind: 'press';
  token: string;
  comment?: string;
  /** The platform has no text field beside a button, so the comment comes as the next message. */
  commentFollows?: boolean;
}

/** A message that was accepted has failed since. */
export interface LateFailure {
  kind: 'failure';
  id: string;
  account: string;
  messageId: string;
  error: string;
  cause: 'window' | 'passing' | 'lasting';
}

/** Someone has installed the app, or `asksMore` of a message that was cut short. */
export interface ChatContact extends Deed {
  kind: 'contact';
  asksMore?: boolean;
}

/** What every platform's requests are translated to. */
export type ChatEvent = ChatMessage | ChatPress | ChatContact | LateFailure;

export const ChatOutcome = z.enum([
  ...(['started', 'delivered', 'answered', 'told', 'held', 'ignored'] as const),
  ...(['decided', 'noted', 'stranger', 'refused', 'failed', 'unverified'] as const),
]);
export type ChatOutcome = z.infer<typeof ChatOutcome>;

/** What became of an event. It holds none of the message's text. */
export const ChatReceipt = z
  .object({
    id: z.string(),
    kind: z.enum(['message', 'press', 'contact', 'failure', 'request']),
    account: z.string().optional().describe("The sender's id on the platform."),
    subject: z.string().optional().describe('Who that is in the directory.'),
    outcome: ChatOutcome.optional().describe('Absent until it has been handled.'),
    missionId: z.string().optional(),
    error: z.string().optional(),
    receivedAt: z.string(),
  })
  .meta({ id: 'ChatReceipt' });
export type ChatReceipt = z.infer<typeof ChatReceipt>;

export const ChannelSummary = z
  .object({
    name: z.string(),
    platform: PlatformName,
    agent: z.string(),
    url: z.string().describe('The address to give the platform.'),
    socket: z
      .enum(['connected', 'disconnected'])
      .optional()
      .describe('Under Socket Mode: of the API process that answered.'),
    warnings: z.array(z.string()),
    lastReceipt: ChatReceipt.optional(),
  })
  .meta({ id: 'Channel' });
export type ChannelSummary = z.infer<typeof ChannelSummary>;
