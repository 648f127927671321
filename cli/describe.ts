import type { Entry, Mission } from '../client/index.ts';
import { showFiles } from '../runtime/files.ts';
import { describeDecision, describeFiles, describeWait } from './describe-wait.ts';

const PREVIEW_LENGTH = 90;
const BUGS = ['agent_error', 'step_error'];

/** Listed, so that the compiler demands a line, or a place here, for a new kind of entry. */
type Unshown =
  | ('status' | 'budget' | 'checkpoint' | 'claim' | 'child' | 'callback' | 'message')
  | ('observation' | 'view' | 'value' | 'grant' | 'joined' | 'awaited')
  | `wait.${'edited' | 'reminded' | 'escalated' | 'reassigned'}`;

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
    case 'label':
      return `label     ${entry.error ? `failed: ${entry.error.message}` : preview(entry.labels)}`;
    case 'event':
      return entry.labels && `label     ${preview(entry.labels)}, by ${entry.by}`;
    case 'spawned':
      return `child     ${entry.agent} ${entry.error ? `failed: ${entry.error.message}` : entry.result?.missionId}`;
    case 'cancel':
    case 'pause':
    case 'resume':
      return `${entry.kind.padEnd(9)} ${byWhom(entry)}`;
    case 'correction':
      return `correct   ${entry.fact} = ${preview(entry.value)}, ${byWhom(entry)}`;
    case 'migration':
      return `migrate   from ${entry.from} to ${entry.version}, ${byWhom(entry)}`;
    case 'warning':
      return `warning   the cap ${entry.warning.cap} is nearly spent`;
    case 'diverged':
      return `fork      reused its original up to entry ${entry.reusedUpTo}`;
    case 'undoing':
      return `undoing   ${entry.tasks.map(({ name }) => name).join(', ')}`;
    case 'failure':
      return `attempt   ${entry.attempt} of ${entry.name} failed: ${entry.error.message}`;
    case 'wait.opened':
      return `wait      ${entry.terms.label}: ${entry.terms.reason}`;
    case 'wait.decided':
      return `decision  ${describeDecision(entry, ', by')}`;
    case 'wait.refused':
      return `decision  an edit by ${entry.by} was refused: ${entry.errors[0]?.field}: ${entry.errors[0]?.message}`;
    case 'wait.settled':
      return `wait      ${entry.status}`;
    case 'ended':
      return entry.status;
    default:
      entry.kind satisfies Unshown;
      return undefined;
  }
}

/** Where a mission stands: its result, its error, or what it waits for. */
export function describeOutcome({
  id,
  status,
  result,
  error,
  waits,
  waitsOmitted,
  retrying = [],
  queued = [],
  compensation,
}: Mission): string {
  if (status === 'completed') return [describeResult(result), ...describeFiles(result)].join('\n');
  // A stack helps with a bug, and only hides a definite no.
  const stack = error && BUGS.includes(error.code) ? error.stack : undefined;
  const details = error ? [`${error.code}: ${stack ?? error.message}`] : waits.map(describeWait);
  const omitted = waitsOmitted ? [`  And ${waitsOmitted} more waits, which godwit waits list shows.`] : [];
  const retries = retrying.map(({ name, attempt, error, retryAt }) => {
    return `  Retrying    ${name} at ${retryAt}. Attempt ${attempt} failed: ${preview(error.message)}`;
  });
  const queues = queued.map(({ step = 'the mission', for: queue, since }) => {
    return `  Queued      ${step}, for ${queue.startsWith('cap:') ? 'room under' : 'the limit of'} ${queue.replace(':', ' ')}, since ${since}`;
  });
  const undone = compensation?.undone.map(({ step }) => `  Undone      ${step}`) ?? [];
  const left = compensation?.notUndone.map(({ step, message }) => `  Not undone  ${step}: ${message}`) ?? [];
  return [`Mission ${id} is ${status}.`, ...details, ...omitted, ...retries, ...queues, ...undone, ...left].join('\n');
}

/** What `inquiry` gives. Any agent's result that has an `answer` is shown in the same way. */
interface Answer {
  answer?: unknown;
  fallback?: string;
  findings?: { text?: string }[];
  recommendations?: { text?: string }[];
  sections?: { title?: string; text?: string }[];
  citations?: { documentId?: string; title?: string; url?: string; page?: number }[];
  gaps?: unknown[];
  nearest?: { documentId?: string; title?: string; url?: string }[];
}

function describeResult(result: unknown): string {
  const { answer, fallback, findings, recommendations, sections, citations, gaps, nearest } = (result ?? {}) as Answer;
  if (typeof answer !== 'string') return typeof result === 'string' ? result : showFiles(result, 2);
  const each = <Item>(items: Item[] | undefined) => (Array.isArray(items) ? items.filter(Boolean) : []);
  const listed = (heading: string, texts: unknown[]) => {
    const news = texts.filter((text) => typeof text === 'string' && !answer.includes(text));
    return news.length > 0 ? [`${heading}:`, ...news.map((text) => `  - ${text}`)] : [];
  };
  const textOf = ({ text }: { text?: string }) => text;
  const sources = each(citations).map(({ title, url, documentId, page }) => {
    return `${title} (${url ?? documentId ?? 'directory'}${page ? `, page ${page}` : ''})`;
  });
  return [
    answer,
    ...listed('Findings', each(findings).map(textOf)),
    ...listed('Recommendations', each(recommendations).map(textOf)),
    ...each(sections).flatMap(({ title = '', text }) => listed(title, [text])),
    ...[...new Set(sources)].map((source, index) => `  [${index + 1}] ${source}`),
    ...listed('Gaps', each(gaps)),
    ...listed(
      'Nearest documents',
      each(nearest).map(({ title, url, documentId }) => `${title} (${url ?? documentId})`),
    ),
    ...(fallback ? [fallback] : []),
  ].join('\n');
}

function preview(value: unknown): string {
  const characters = [...showFiles(value).slice(0, PREVIEW_LENGTH * 2 + 2)];
  return characters.length > PREVIEW_LENGTH ? `${characters.slice(0, PREVIEW_LENGTH).join('')}…` : characters.join('');
}

function byWhom({ by, reason }: { by: string; reason?: string }): string {
  return reason ? `by ${by}: ${reason}` : `by ${by}`;
}
