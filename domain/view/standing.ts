import type { JsonSchema } from '../base/schema.ts';
import { clip, visible } from '../base/text.ts';
import type { Caller } from '../identity/identity.ts';
import { hasEnded, type Mission, type MissionStatus } from '../mission/mission.ts';
import { missionPage, waitPage } from '../notifications/portal-links.ts';
import { describeStanding } from '../threads/auto-reply.ts';
import { choicesOf } from '../threads/parse-answer.ts';
import { textOf } from '../threads/thread.ts';
import type { Decider } from '../waits/delegation.ts';
import { describeNeeded } from '../waits/describe.ts';
import { mayDecide } from '../waits/eligibility.ts';
import { isPastDeadline, type Wait } from '../waits/wait.ts';
import { cardOf } from './card.ts';
import { type Ending, endingOf } from './ending.ts';
import { bounded, type Call, callIdOf, MAX_SHOWN } from './steps.ts';

/** An open wait, for someone who may see its mission. */
export interface WaitView {
  /** Names the wait at this revision, so that nobody approves an input which they did not see. */
  id: string;
  kind: Wait['kind'];
  label: string;
  reason: string;
  /** Who has it. Empty for a timer or a callback. */
  owners: string;
  /** The reader can answer or approve it in a client. */
  yours: boolean;
  /** What an approval is about. */
  call?: Call;
  /** Of a question's answer. */
  schema?: JsonSchema;
  choices?: string[];
  /** On a wait of the reader's: its card's lines. */
  details?: string[];
  note?: string;
  deadline?: string;
  openedAt: string;
  url: string;
}

/** A mission as one person sees it now. */
export interface Standing {
  missionId: string;
  threadId: string;
  agent: string;
  status: MissionStatus;
  request: string;
  /** In words: who it waits for, why and until when, or how it ended. */
  text: string;
  waits: WaitView[];
  /** `result` is absent if it is over `MAX_RESULT`. */
  ending?: Ending & { result?: unknown; code?: string };
  url: string;
  createdAt: string;
  updatedAt: string;
}

export interface Viewer {
  reader: Caller & Decider;
  now: number;
  publicUrl: string;
}

const MAX_WAITS = 20;
/** In characters of JSON. */
const MAX_RESULT = 1_000_000;
const CARD = { chars: MAX_SHOWN, buttons: 0, labelChars: 0 };

export function standingOf(mission: Omit<Mission, 'links'>, viewer: Viewer): Standing {
  const { id: missionId, threadId, agent, status, createdAt, updatedAt } = mission;
  const request = textOf(mission.input);
  const url = missionPage(viewer.publicUrl, missionId);
  const basics = { missionId, threadId, agent, status, request, url, createdAt, updatedAt };
  if (hasEnded(status)) {
    const { result, error } = mission;
    const ending = endingOf({ ...mission, status });
    const fits = (JSON.stringify(result) ?? '').length <= MAX_RESULT;
    const text = fits ? ending.text : `${ending.text}\n\nThe result is too large to send here. It is at ${url}`;
    return { ...basics, text, waits: [], ending: { ...ending, text, code: error?.code, ...(fits && { result }) } };
  }

  const views = mission.waits.map((wait) => viewOf(wait, agent, viewer));
  const candidate = { ...basics, relation: 'requester', waits: mission.waits } as const;
  const lines = [
    describeStanding(candidate, { sender: viewer.reader, now: viewer.now }),
    ...(mission.retrying ?? []).map(({ name, error }) => `${name} will be tried again: ${clip(error.message, 300)}`),
  ];
  const waits = [...views.filter(({ yours }) => yours), ...views.filter(({ yours }) => !yours)].slice(0, MAX_WAITS);
  return { ...basics, text: lines.join('\n'), waits };
}

function viewOf(wait: Wait, agent: string, { reader, now, publicUrl }: Viewer): WaitView {
  const { kind, label, schema, history } = wait;
  const card = mayDecide(wait, reader) ? cardOf(wait, { reader, agent, now }, CARD) : undefined;
  const mayApprove = card?.buttons.some(({ choice }) => choice === 'approve') && !wait.pendingEdit;
  const yours = kind === 'message' ? wait.requester === reader.subject : kind === 'answer' ? card?.asks : mayApprove;
  const last = history?.at(-1);
  const refused = last?.kind === 'wait.refused' && last.errors.map(({ field, message }) => `${field}: ${message}`);
  const choices = kind === 'answer' ? choicesOf(schema).map((choice) => choice.label) : [];
  return {
    id: wait.revision > 1 ? `${wait.id}:${wait.revision}` : wait.id,
    kind,
    label,
    reason: visible(clip(wait.reason, MAX_SHOWN)),
    owners: describeNeeded(wait),
    yours: Boolean(yours) && !isPastDeadline(wait, now),
    call: kind === 'approval' ? callOf(wait) : undefined,
    schema: kind === 'answer' ? schema : undefined,
    choices: choices.length > 0 ? choices : undefined,
    details: card?.details,
    note: refused ? `The edit was refused. ${refused.join('; ')}` : card?.note,
    deadline: wait.deadline ?? undefined,
    openedAt: wait.createdAt,
    url: waitPage(publicUrl, wait.id),
  };
}

/** Protocols approve only calls, so an approval of anything else is shown as a call named for its label. */
export function callOf({ id, missionId, step, call, label, data }: Wait): Call {
  return call && step
    ? { id: callIdOf(missionId, step), name: call.tool, input: bounded(call.input) }
    : { id, name: label, input: bounded(data ?? {}) };
}

export function readWaitViewId(id: string): { waitId: string; revision: number } {
  const [, waitId = id, revision = 1] = /^(.+):([1-9]\d{0,8})$/.exec(id) ?? [];
  return { waitId, revision: Number(revision) };
}

/** What the reader is asked in words: questions, and waits for their next message. */
export function questionsIn({ waits }: Standing): WaitView[] {
  return waits.filter(({ yours, kind }) => yours && kind !== 'approval');
}

/** A question, with what it shows and how to answer it. */
export function describeQuestion({ reason, details = [], note }: WaitView): string {
  return [reason, ...details, ...(note ? [note] : [])].join('\n');
}

/** For a caller that is a program, and so may not approve: the standing, and where a person decides. */
export function describeToProgram({ text, waits, ending }: Standing): string {
  const links = waits.flatMap(({ kind, label, url }) =>
    kind === 'approval' ? `Only a person can approve ${label}, at ${url}` : [],
  );
  const sources = ending?.sources.map(({ title, url }, index) => `[${index + 1}] ${title}${url ? ` ${url}` : ''}`);
  return [text, ...links, ...(sources?.length ? ['', 'Sources:', ...sources] : [])].join('\n');
}
