import { type Message, type Part, type Task, TaskState } from '@a2a-js/sdk';
import { ToolError } from '../../../domain/base/failure.ts';
import { fingerprint, isRecord } from '../../../domain/base/json.ts';
import { clip } from '../../../domain/base/text.ts';
import { type FileRef, MAX_FILES, type MissionFiles } from '../../../domain/files/file.ts';
import type { RemoteResult } from '../../../domain/tools/remote-task.ts';
import { redactJson } from '../credentials.ts';
import { errorOf, unusable } from '../exchange.ts';
import { nameInAddress, storeReturned } from '../result-files.ts';
import type { Session } from './connection.ts';

const ENDINGS: Partial<Record<TaskState, string>> = {
  [TaskState.TASK_STATE_FAILED]: 'failed',
  [TaskState.TASK_STATE_REJECTED]: 'rejected the task',
  [TaskState.TASK_STATE_CANCELED]: 'cancelled the task',
};

/** How a task stands. `asked` is the question that has been answered, which a server may go on showing for a moment. */
export function readTask({ status }: Task, asked: string | null) {
  const { state = TaskState.TASK_STATE_UNSPECIFIED, message, timestamp } = status ?? {};
  const ended = state === TaskState.TASK_STATE_COMPLETED || state in ENDINGS;
  const question =
    state === TaskState.TASK_STATE_INPUT_REQUIRED &&
    fingerprint([timestamp, message?.messageId, textIn(message?.parts)]);
  return { open: !ended, asked: question || asked, isUnderWay: !ended && (!question || question === asked) };
}

/** What the agent gets for a task that has ended or asks something, or for a bare message. A failure is a `ToolError`. */
export async function resultOf(
  session: Session,
  files: MissionFiles,
  taskId: string,
  reply: Task | Message,
): Promise<RemoteResult> {
  const { state, message } = ('messageId' in reply ? { state: undefined, message: reply } : reply.status) ?? {};
  const said = message?.parts ?? [];
  const ending = state && ENDINGS[state];
  if (ending) throw new ToolError(session.redact(clip(`The remote agent ${ending}. ${textIn(said)}`.trim(), 4000)));

  const asks = state === TaskState.TASK_STATE_INPUT_REQUIRED;
  const made = 'artifacts' in reply && !asks ? reply.artifacts.map(({ parts }) => parts) : [];
  const parts = [...made, said].flat();
  // A streamed artifact has a part for each piece of its text.
  const texts = [...made.map((each) => textIn(each, '')), textIn(said)];
  const text = session.redact([...new Set(texts.filter(Boolean))].join('\n\n'));
  const data = parts.flatMap(({ content }) =>
    content?.$case === 'data' ? [foreign(redactJson(content.value, session.redact))] : [],
  );
  const [stored, links]: [FileRef[], string[]] = [[], []];
  for (const part of parts.filter(({ content }) => content?.$case === 'raw' || content?.$case === 'url')) {
    if (stored.length === MAX_FILES) throw unusable(`holds over ${MAX_FILES} files`);
    const file = await store(session, files, part);
    if (file) stored.push(file);
    else links.push(session.redact(String(part.content?.value)));
  }
  const extras = Object.entries({ data, files: stored, links }).filter(([, list]) => list.length > 0);
  return { status: asks ? 'input_required' : 'completed', taskId, text, ...Object.fromEntries(extras) };
}

export function textIn(parts: Part[] = [], separator = '\n'): string {
  return parts.flatMap(({ content }) => (content?.$case === 'text' ? content.value : [])).join(separator);
}

async function store(
  { download, redact }: Session,
  files: MissionFiles,
  { content, filename: name, mediaType: type }: Part,
) {
  if (content?.$case === 'raw')
    return storeReturned(files, redact, { name, type, content: content.value, head: content.value.subarray(0, 1024) });
  const url = String(content?.value);
  const response = await download(url);
  if (!response) return undefined;
  if (!response.ok) throw await errorOf(response, redact);
  return storeReturned(files, redact, {
    name: name || nameInAddress(url),
    type: type || response.headers.get('content-type'),
    content: response.body ?? '',
    head: new Uint8Array(),
  });
}

/** Another Godwit names its own files with `$file`, which here would be read as a reference to one of ours. */
function foreign(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(foreign);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key === '$file' ? 'remoteFile' : key, foreign(part)]),
  );
}
