import type { Entry, Mission, Wait } from '../client/index.ts';

const PREVIEW_LENGTH = 90;

const NEXT: Partial<Record<Wait['kind'], string>> = {
  approval: 'approve ID   (or: reject)',
  answer: 'answer ID VALUE',
  blocked: `answer ID '{"action":"..."}'`,
};

/** One line for each entry that a person following a mission cares about. */
export function describeEntry(entry: Entry): string | undefined {
  const text = summary(entry);
  return text && `${String(entry.seq).padStart(4)}  ${text}`;
}

function summary(entry: Entry): string | undefined {
  switch (entry.kind) {
    case 'started':
      return `started   ${entry.agent}, version ${entry.version}`;
    case 'tool':
      return `tool      ${entry.name} ${preview(entry.input)}${entry.error ? ` failed: ${entry.error.message}` : ''}`;
    case 'turn': {
      const calls = entry.result?.calls.map((call) => call.name).join(', ');
      return `turn      ${entry.error ? `failed: ${entry.error.message}` : calls ? `asks for ${calls}` : preview(entry.result?.text)}`;
    }
    case 'fetch':
      return `model     ${entry.error ? `failed: ${entry.error.message}` : preview(entry.text ?? entry.input.path)}`;
    case 'fact':
      return `fact      ${entry.name} ${entry.error ? `failed: ${entry.error.message}` : `= ${preview(entry.result)}`}`;
    case 'spawned':
      return `child     ${entry.agent} ${entry.error ? `failed: ${entry.error.message}` : entry.result?.missionId}`;
    case 'cancel':
      return `cancel    by ${entry.by}${entry.reason ? `: ${entry.reason}` : ''}`;
    case 'undoing':
      return `undoing   ${entry.tasks.map(({ name }) => name).join(', ')}`;
    case 'failure':
      return `attempt   ${entry.attempt} of ${entry.name} failed: ${entry.error.message}`;
    case 'wait.opened':
      return `wait      ${entry.terms.label}: ${entry.terms.reason}`;
    case 'wait.decided':
      return `decision  ${entry.decision}, by ${entry.by}`;
    case 'wait.settled':
      return `wait      ${entry.status}`;
    case 'ended':
      return entry.status;
    default:
      return undefined;
  }
}

/** Where a mission stands: its result, its error, or what it waits for. */
export function describeOutcome({ id, status, result, error, waits, compensation }: Mission): string {
  if (status === 'completed') return describeResult(result);
  const details = error ? [`${error.code}: ${error.stack ?? error.message}`] : waits.map(describeWait);
  const undone = compensation?.undone.map(({ step }) => `  Undone      ${step}`) ?? [];
  const left = compensation?.notUndone.map(({ step, message }) => `  Not undone  ${step}: ${message}`) ?? [];
  return [`Mission ${id} is ${status}.`, ...details, ...undone, ...left].join('\n');
}

export function describeWait(wait: Wait): string {
  const { id, label, reason, owners, status, call, data, schema, deadline, revision, quorum = 1, decisions } = wait;
  const open = status === 'open';
  const details = {
    Call: call && `${call.tool} ${JSON.stringify(call.input)}`,
    Data: data !== undefined && JSON.stringify(data),
    Schema: open && !call && wait.kind !== 'blocked' && schema && JSON.stringify(schema),
    Revision: revision > 1 && revision,
    Quorum: quorum > 1 && quorum,
    Decided: decisions
      .map((each) => `${each.decision} by ${each.by}${revision > 1 ? ` (revision ${each.revision})` : ''}`)
      .join(', '),
    Deadline: open && deadline,
    Next: open && NEXT[wait.kind] && `godwit waits ${NEXT[wait.kind]?.replace('ID', id)}`,
  };
  const lines = Object.entries(details).flatMap(([name, value]) => (value ? `  ${name.padEnd(9)} ${value}` : []));
  return [`Wait ${id} (${label}) is ${status}, for ${owners.join(', ') || 'nobody'}: ${reason}`, ...lines].join('\n');
}

interface Answer {
  answer?: unknown;
  citations?: { documentId: string; title: string; url?: string }[];
}

function describeResult(result: unknown): string {
  const { answer, citations } = (result ?? {}) as Answer;
  if (typeof answer !== 'string') return typeof result === 'string' ? result : JSON.stringify(result, null, 2);
  const sources = (Array.isArray(citations) ? citations : []).map(
    ({ title, url, documentId }, index) => `  [${index + 1}] ${title} (${url ?? documentId})`,
  );
  return [answer, ...sources].join('\n');
}

function preview(value: unknown): string {
  const characters = [...(JSON.stringify(value) ?? '').slice(0, PREVIEW_LENGTH * 2 + 2)];
  return characters.length > PREVIEW_LENGTH ? `${characters.slice(0, PREVIEW_LENGTH).join('')}…` : characters.join('');
}
