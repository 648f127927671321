import type { z } from 'zod';
import { StepError } from '../../domain/base/failure.ts';
import { describeErrors, fieldErrors } from '../../domain/base/problem.ts';
import { toJsonSchema, withoutRounding } from '../../domain/base/schema.ts';
import { Name } from '../../domain/base/text.ts';
import type { FileRef } from '../../domain/files/file.ts';
import { ApprovalRule, type WaitAsk, WaitRule } from '../../domain/waits/rule.ts';
import type { Handle } from '../context.ts';

/** `user:ID`, `role:NAME` or `manager`, which is the requester's. A user may be named by id, address or alias. */
export type Owners = string | string[];

export interface WaitOptions {
  /** Shown to the owners. */
  reason?: string;
  /** Default `7d`. A duration, a number of working days, or a timestamp. */
  deadline?: string | Date;
  /** Default `reject`: the agent gets a `StepError` with the code `expired`. `fail` fails the mission instead. */
  onTimeout?: 'reject' | 'fail';
  /** The interval between reminders, which repeat until the wait is settled. */
  remind?: string;
  /** Adds owners after a delay. The original owners remain. */
  escalate?: { after: string; to: Owners };
  /** A configured calendar, on which working days are counted. */
  calendar?: string;
}

export interface ApprovalOptions extends WaitOptions {
  /** How many different people must approve. Default 1. */
  quorum?: number;
  /** Default false: a requester who is among the owners still cannot approve. */
  allowRequester?: boolean;
  /** `each` needs a different person for each entry of `from`. By default any `quorum` of the owners will do. */
  require?: 'each';
  /** Bars whoever approved these earlier steps, each named by its tool or its label. `true` means any earlier step. */
  excludeApproversOf?: true | string | string[];
}

interface Labelled {
  /** Names the wait in the inbox, and its step in the ledger. */
  label: string;
  /** Shown to the owners. */
  data?: unknown;
}

export type AwaitApproval = { kind: 'approval'; from: Owners } & Labelled & ApprovalOptions;
/** From the requester, unless `from` says otherwise. */
export type AwaitAnswer<Schema> = { kind: 'answer'; from?: Owners; schema?: Schema } & Labelled & WaitOptions;
/** `label` is the event's name. With `from`, only an event from one of those counts. */
export type AwaitEvent<Schema> = { kind: 'event'; from?: Owners; schema?: Schema } & Labelled & WaitOptions;
export type AwaitMessage = { kind: 'message' } & Partial<Labelled> & WaitOptions;
export type AwaitTime = { kind: 'time'; until: string | Date } & Partial<Labelled> &
  Pick<WaitOptions, 'reason' | 'calendar'>;

export type AwaitOptions = AwaitApproval | AwaitAnswer<z.ZodType> | AwaitEvent<z.ZodType> | AwaitMessage | AwaitTime;

export interface Approval {
  by: string[];
  comment?: string;
}

/** A follow-up on the mission's thread. It is free text from a person, and never counts as an approval. */
export interface ThreadMessage {
  text: string;
  /** Absent if it has none. */
  files?: FileRef[];
  by: string;
  at: string;
}

const KINDS = ['approval', 'answer', 'event', 'message', 'time'];

/** Validates the options of a wait, and throws a `TypeError` at the call site if they are invalid. */
export function toAsk(options: AwaitOptions, caller: string): WaitAsk {
  const { kind, label = kind, data, schema, until, deadline = until, ...rest }: AnyAwait = options;
  const refuse = (reason: string) => new TypeError(`${caller}: ${reason}`);
  if (!KINDS.includes(kind)) throw refuse(`kind: must be one of ${KINDS.join(', ')}`);
  if (!Name.safeParse(label).success) throw refuse('label: must be 1 to 200 printable characters');
  if (kind === 'time' && !until) throw refuse('until: is required');
  const rule = (kind === 'approval' ? ApprovalRule : WaitRule).safeParse({ ...rest, deadline: toText(deadline) });
  if (!rule.success) {
    const asWritten = (field: string) => (field === 'deadline' && deadline === until ? 'until' : field);
    throw refuse(describeErrors(fieldErrors(rule.error).map((error) => ({ ...error, field: asWritten(error.field) }))));
  }
  if (kind === 'approval' && !rule.data.from) throw refuse('from: is required');
  return { kind, label, data, schema: schema && toJsonSchema(schema), ...rule.data };
}

type AnyAwait = AwaitOptions & { schema?: z.ZodType; until?: string | Date; deadline?: string | Date };

export function toText(deadline: string | Date | undefined): string | undefined {
  if (!(deadline instanceof Date)) return deadline;
  // An invalid date is left for the schema to refuse by name.
  return deadline.toJSON() ?? String(deadline);
}

/** Parses the answer with zod. The API checked only the JSON Schema, which has no transforms or refinements. */
export async function parseAnswer(answered: Handle<unknown>, schema: z.ZodType): Promise<unknown> {
  const value = await answered;
  const parsed = withoutRounding(schema, value).safeParse(value);
  if (parsed.success) return parsed.data;
  throw new StepError(answered.id, {
    code: 'invalid_answer',
    message: describeErrors(fieldErrors(parsed.error, 'value')),
  });
}
