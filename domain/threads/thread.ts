import { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { Problem } from '../base/problem.ts';
import { clip, Name } from '../base/text.ts';
import { fileFields } from '../files/fields.ts';
import { FileRef, MAX_FILES } from '../files/file.ts';
import { isFileRef, showFiles } from '../files/references.ts';
import type { DraftOf } from '../ledger/entry.ts';
import { describeCompensation } from '../mission/compensation.ts';
import type { Manifest } from '../mission/manifest.ts';

/** The longest message, in UTF-16 units. A message goes into a model's context uncut. */
export const MAX_MESSAGE = 50_000;

/** The history that a mission is given when it starts. */
export interface ThreadContext {
  /** The conversation on its thread so far, oldest first. */
  earlier: { role: 'user' | 'agent'; text: string }[];
  /** The requester's other open missions. */
  open: { missionId: string; agent: string; request: string; standing: string }[];
}

/** The agent that handles a new subject, by channel. */
export type Channels = Record<string, { agent: string }>;

export const MessageRequest = z
  .strictObject({
    text: z.string().regex(/\S/, 'must not be blank'),
    files: z.array(FileRef).max(MAX_FILES).optional().describe('References from `POST /v1/files`.'),
    threadId: Name.optional(),
    channel: Name.optional().describe('Where it came from. Chooses the agent for a new subject.'),
    newSubject: z.boolean().optional().describe('Start a mission, whatever is open.'),
    choice: Name.optional().describe(
      'From a button: places the held messages with this `missionId` of `choices`, or in a `new` mission. `text` is not read.',
    ),
    automatic: z
      .boolean()
      .optional()
      .describe(
        'A program wrote it, as with an out-of-office reply. It answers nothing, starts nothing, and gets no reply.',
      ),
  })
  .meta({ id: 'MessageRequest' });
export type MessageRequest = z.infer<typeof MessageRequest>;

export const MessageReply = z
  .object({
    outcome: z
      .enum(['started', 'delivered', 'answered', 'told', 'held', 'ignored'])
      .describe(
        'It began a mission, reached one, answered its question, only got a reply, awaits a choice, or was `automatic`.',
      ),
    threadId: z.string().nullable().describe('Null while it is held, or if it was ignored and is on no thread.'),
    missionId: z.string().nullable(),
    reply: z.string().optional().describe('For the sender. Absent when a mission was started.'),
    choices: z
      .array(z.object({ threadId: z.string(), missionId: z.string(), label: z.string() }))
      .optional()
      .describe('While it is held. The message "1" chooses the first, and "new" none.'),
  })
  .meta({ id: 'MessageReply' });
export type MessageReply = z.infer<typeof MessageReply>;

export const Message = z
  .object({
    id: z.string(),
    missionId: z.string(),
    role: z.enum(['user', 'agent']),
    kind: z.enum(['request', 'followUp', 'reply', 'question', 'answer', 'result']),
    text: z.string(),
    files: z.array(FileRef).optional().describe('The first 100 that it names.'),
    by: z.string().optional(),
    via: z.string().optional(),
    channel: z.string().optional(),
    at: z.string(),
  })
  .meta({ id: 'Message' });
export type Message = z.infer<typeof Message>;

export function agentFor(channels: Channels, channel = 'default'): string {
  return (Object.hasOwn(channels, channel) ? channels[channel] : channels.default)?.agent ?? 'inquiry';
}

/**
 * Converts a message to an agent's input: the text itself for a string schema, else its one required field.
 * Files go in the first field that takes so many.
 */
export function toInput({ name, input }: Manifest, text: string, files: FileRef[] = []): unknown {
  const place = files.length > 0 ? fileFields(input).find(({ many }) => many || files.length === 1) : undefined;
  if (files.length > 0 && !place) {
    throw Problem.invalid([{ field: 'files', message: `go to ${name}, whose input has no field for ${files.length}` }]);
  }
  if (input.type === 'string') return text;
  const [field, ...others] = (Array.isArray(input.required) ? input.required : []).filter(
    (each) => each !== place?.field,
  );
  const attached = place && { [place.field]: place.many ? files : files[0] };
  const schema = isRecord(input.properties) && input.properties[field];
  if (others.length === 0 && isRecord(schema) && schema.type === 'string') return { [field]: text, ...attached };
  const message = `goes to ${name}, which cannot take a message: its input needs exactly one required field, of text`;
  throw Problem.invalid([{ field: 'channel', message }]);
}

/** An input or an answer as display text. One field of text stands for itself, even with files beside it. */
export function textOf(value: unknown): string {
  const isFiles = (part: unknown) =>
    isFileRef(part) || (Array.isArray(part) && part.length > 0 && part.every(isFileRef));
  const [only, ...others] = isRecord(value) ? Object.values(value).filter((part) => !isFiles(part)) : [value];
  return clip(typeof only === 'string' && others.length === 0 ? only : showFiles(value), MAX_MESSAGE);
}

export function outcomeText({ status, result, error, compensation }: Omit<DraftOf<'ended'>, 'kind'>): string {
  const undoing = describeCompensation(compensation);
  if (status === 'cancelled') return ['It was cancelled.', ...undoing].join(' ');
  if (status === 'failed') return textOf(['It failed.', error?.message ?? '', ...undoing].join(' ').trim());
  return textOf(isRecord(result) && typeof result.answer === 'string' ? result.answer : (result ?? 'It is done.'));
}
