import type { Entry, EntryOf } from '../ledger/entry.ts';
import { isOutcome, type KindWith, uniqueKey } from '../ledger/kinds.ts';
import type { Wait } from '../waits/wait.ts';
import { isEstimated, modelAttributes, modelCallSpan } from './generation.ts';
import type { SpanDraft, Trace } from './span.ts';
import { spanRef } from './traceparent.ts';

/** The other data from its ledger that an entry's span needs. */
export interface RelatedEntries {
  /** The entries that `keysFor` names, by unique key. */
  keyed: ReadonlyMap<string, Entry>;
  /** The waits that these entries settle, by id. */
  waits: ReadonlyMap<string, Wait>;
  instructions: string | undefined;
}

export type Traced = EntryOf<KindWith<'traced'>>;

export const GROUNDING = 'grounding';
const RETRIEVERS = ['docs_search', 'docs_read', 'directory_search', 'directory_graph'];

/** The unique keys of the earlier entries that this one's span draws on. */
export function keysFor(entry: Traced): string[] {
  if (entry.kind === 'turn') return entry.input.results?.flatMap((each) => ('step' in each ? each.step : [])) ?? [];
  if (entry.kind === 'joined') return [entry.of];
  if (entry.kind !== 'claim' || entry.attempt === 1) return [];
  return ['claim', 'failure'].map((kind) => `${kind} ${entry.attempt - 1} ${entry.step}`);
}

export function waitKey(waitId: string): string {
  return `wait ${waitId}`;
}

/** The span that an entry finishes, if any. */
export function spanFromEntry(trace: Trace, entry: Traced, related: RelatedEntries): SpanDraft | undefined {
  const draft = spanByKind(trace, entry, related) ?? undefined;
  if (!draft || !entry.origin) return draft;
  return { ...draft, start: undefined, metadata: { ...draft.metadata, reusedFrom: trace.started.fork?.of } };
}

/** The span of a step that started but has no outcome. Tools and Temporal already have its id, so it must exist. */
export function unfinishedSpan(last: EntryOf<'claim' | 'failure'>): SpanDraft {
  const error = { code: 'unfinished', message: 'The mission ended before this step had an outcome.' };
  return { key: last.step, name: last.name, type: 'span', error: (last.kind === 'failure' && last.error) || error };
}

/** `null` rather than `undefined` for no span, so that the compiler demands a case for every traced kind. */
function spanByKind(trace: Trace, entry: Traced, { keyed, waits, instructions }: RelatedEntries): SpanDraft | null {
  const event = (name: string, rest: Partial<SpanDraft>): SpanDraft => ({
    ...{ key: isOutcome(entry) ? entry.step : `entry ${entry.seq}`, name, type: 'event' },
    ...rest,
  });
  switch (entry.kind) {
    case 'started':
      return event('started', { input: entry.input, links: originsOf(entry) });
    case 'ended':
      return rootSpan(trace, entry);
    case 'turn':
    case 'fetch': {
      const outcomes = keysFor(entry).flatMap((key) => keyed.get(key) ?? []);
      const shown = outcomes.filter(isOutcome).map((outcome) => [outcome.step, withoutScratch(outcome)] as const);
      return modelCallSpan(entry, instructions, new Map(shown));
    }
    case 'tool': {
      const { step: key, name, startedAt: start, input, editedInput = input, result: output, error } = entry;
      const type = RETRIEVERS.includes(name) ? 'retriever' : 'tool';
      const metadata = { edited: 'editedInput' in entry || undefined, async: entry.async };
      return { key, name, type, start, input: entry.approvedInput ?? editedInput, output, error, metadata };
    }
    case 'failure':
      return failureSpan(entry);
    case 'claim': {
      const [earlier, failure] = keysFor(entry).map((key) => keyed.get(key));
      return earlier?.kind === 'claim' && !failure ? lostAttemptSpan(earlier) : null;
    }
    case 'spawned':
      return event(`start ${entry.agent}`, { error: entry.error, ...childOf(trace, entry) });
    case 'joined': {
      const from = keyed.get(entry.of);
      const span = { key: entry.step, start: from?.at, output: entry.result, error: entry.error };
      if (from?.kind === 'spawned') return { ...span, name: from.agent, type: 'agent', ...childOf(trace, from) };
      return { ...span, name: `${from?.kind === 'tool' ? from.name : entry.name} (callback)`, type: 'span' };
    }
    case 'fact':
      return event(`fact ${entry.name}`, { output: withoutScratch(entry).result, error: entry.error });
    case 'observation':
      return event(entry.name, { output: entry.result, type: entry.name === GROUNDING ? 'guardrail' : 'event' });
    case 'grant':
      return event(`request ${entry.name}`, { output: entry.result, error: entry.error });
    // Never export a wait's `data` or a correction's value: either may hold a scratch fact.
    case 'wait.opened': {
      const { kind, label, reason, owners, deadline, call } = entry.terms;
      return event(`wait opened: ${label}`, { input: { reason, owners, deadline, call }, metadata: { kind } });
    }
    case 'wait.settled': {
      const wait = waits.get(entry.waitId);
      return wait ? waitSpan(wait) : null;
    }
    case 'correction':
      return event(`correct ${entry.fact}`, { input: { by: entry.by, reason: entry.reason } });
    case 'message':
      return event('message', { input: { by: entry.by, text: entry.text }, output: entry.reply });
    case 'event':
      return event(`event ${entry.name}`, { input: entry.labels ?? entry.value });
    case 'cancel':
    case 'pause':
    case 'resume':
    case 'migration':
      return event(entry.kind, { input: { by: entry.by, reason: entry.reason } });
  }
}

/** The root span carries no usage, because Langfuse sums the generations. */
function rootSpan({ started }: Trace, { status, result, error }: EntryOf<'ended'>): SpanDraft {
  return {
    ...{ key: undefined, name: started.agent, type: 'agent', start: started.at },
    ...{ input: started.input, output: result, error, warning: status === 'cancelled' },
    metadata: { status },
    links: originsOf(started),
  };
}

function originsOf({ caller, parent, fork }: EntryOf<'started'>): SpanDraft['links'] {
  if (parent) return { parent: spanRef(parent.id, parent.step) };
  return fork ? { original: spanRef(fork.of) } : { caller };
}

function childOf(trace: Trace, { result }: EntryOf<'spawned'>): Partial<SpanDraft> {
  if (!result) return {};
  const { missionId } = result;
  return {
    metadata: { childMissionId: missionId, childUrl: trace.langfuseLink(missionId) },
    links: { child: spanRef(missionId) },
  };
}

function failureSpan(entry: EntryOf<'failure'>): SpanDraft {
  const { name, attempt, startedAt: start, error, model, usage, retryAt, fallback, blocks } = entry;
  const span = { key: uniqueKey(entry), name: `${name} (attempt ${attempt})`, start, error };
  const metadata = { attempt, retryAt, fallback, blocks };
  const neverCalled = !usage && (blocks === 'budget_spent' || blocks === 'cap_spent' || blocks === 'model_missing');
  if (!model || neverCalled) return { ...span, type: 'span', metadata };
  const estimated = isEstimated(entry);
  return { ...span, type: 'generation', metadata: { ...metadata, estimated }, attributes: modelAttributes(entry) };
}

/** The span of an attempt whose worker was lost before it recorded an outcome. */
function lostAttemptSpan(claim: EntryOf<'claim'>): SpanDraft {
  const { name, attempt, at: start, reserved } = claim;
  return {
    ...{ key: uniqueKey(claim), name: `${name} (attempt ${attempt})`, type: 'span', start, warning: true },
    error: { code: 'worker_lost', message: 'Its worker was lost in mid-call.' },
    metadata: { attempt, estimated: reserved && true },
  };
}

/** A wait's span is never an error, even if it was rejected. */
function waitSpan({ id, kind, label, reason, owners, deadline, call, status, decisions, createdAt }: Wait): SpanDraft {
  return {
    ...{ key: waitKey(id), name: `wait: ${label}`, type: 'span', start: createdAt },
    input: { reason, owners, deadline, call },
    output: { status, decisions },
    warning: kind === 'blocked',
    metadata: { kind, status, waitId: id },
  };
}

function withoutScratch<Recorded extends Entry>(entry: Recorded): Recorded {
  return entry.kind === 'fact' && entry.tier === 'scratch' ? { ...entry, result: undefined } : entry;
}
