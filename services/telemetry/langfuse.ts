import { LangfuseClient } from '@langfuse/client';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { inPieces } from '../../domain/base/page.ts';
import { clip } from '../../domain/base/text.ts';
import { traceIdOf } from '../../domain/telemetry/ids.ts';
import type { Score } from '../../domain/telemetry/score.ts';
import type { Span } from '../../domain/telemetry/span.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import type { Database } from '../store/db/database.ts';
import { endExpiryTurn, leaseDeletions, requestDeletions, settleDeletions, takeExpiryTurn } from './deletions.ts';
import { Refused, type Sink } from './exporter.ts';
import { REFUSALS, toReadable } from './otlp.ts';
import { saveProjectId } from './project.ts';
import type { TraceSettings } from './reader.ts';
import { leaseScores, queueScores, settleScore } from './scores.ts';

export interface LangfuseSettings {
  baseUrl: string;
  publicKey: string;
  secretKey: string;
  timeoutMs: number;
  /** The least time between two requests that delete the traces of expired missions. */
  expiryIntervalMs: number;
}

const POLL_MS = 500;
const SCORES_AT_ONCE = 10;
/** Langfuse advises 30 in one request, and takes at most 1,000. */
const DELETIONS_AT_ONCE = { erased: 30, expired: 1000 };
/** Saved again now and then, since a worker without Langfuse removes the row. */
const PROJECT_POLL_MS = { failed: 10_000, found: 600_000 };
const MAX_REPLY_CHARS = 500;

/** Spans go over OTLP. Scores and deletions have their own queues, so a rate limit on them delays no span. */
export function openLangfuse(db: Database, log: Log, settings: LangfuseSettings, traces: TraceSettings) {
  const { timeoutMs } = settings;
  const { api, noRetry } = clientFor(settings);

  const scoring = new Loop('sending scores to Langfuse', POLL_MS, log, async () => {
    const due = await leaseScores(db, SCORES_AT_ONCE, 2 * timeoutMs);
    const outcomes = await Promise.allSettled(
      due.map(({ missionId, score }) => api.scores.create(toRequest(missionId, score, traces), noRetry)),
    );
    for (const [index, { score }] of due.entries()) {
      await settleScore(db, score, outcomes[index]?.status === 'fulfilled');
    }
    const failed = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failed) throw failed.reason;
    return due.length === SCORES_AT_ONCE;
  });

  /** True if more may be due. */
  async function deleteTraces(cause: keyof typeof DELETIONS_AT_ONCE): Promise<boolean> {
    const { ids, runs, until } = await leaseDeletions(db, cause, DELETIONS_AT_ONCE[cause], 2 * timeoutMs);
    if (ids.length === 0) return false;
    for (const traceIds of inPieces([...ids, ...runs].map(traceIdOf), () => 1, DELETIONS_AT_ONCE.expired))
      await api.trace.deleteMultiple({ traceIds }, noRetry);
    await settleDeletions(db, ids, until);
    return ids.length === DELETIONS_AT_ONCE[cause];
  }

  // Langfuse Cloud allows as few as 50 such requests a day. An erasure cannot wait, so expiries are saved up.
  const deleting = new Loop('deleting traces in Langfuse', POLL_MS, log, async () => {
    if (await deleteTraces('erased')) return true;
    if (!(await takeExpiryTurn(db, 2 * timeoutMs))) return false;
    const more = await deleteTraces('expired');
    await endExpiryTurn(db, more ? 0 : settings.expiryIntervalMs);
    return more;
  });

  let projectId: string | undefined;
  const pauseMs = () => (projectId ? PROJECT_POLL_MS.found : PROJECT_POLL_MS.failed);
  const identifying = new Loop('asking Langfuse for its project', pauseMs, log, async () => {
    projectId ??= (await findProject(settings)).id;
    await saveProjectId(db, projectId);
  });

  const sink: Sink = {
    name: 'langfuse',
    timeoutMs,
    send: (spans) => postSpans(settings, spans),
    async sent(batches) {
      for (const { cursor, scores } of batches) await queueScores(db, cursor.missionId, scores);
    },
    missed: (ids) => requestDeletions(db, ids),
  };
  return { sink, stop: async () => void (await Promise.all([scoring.stop(), deleting.stop(), identifying.stop()])) };
}

/** The project that the keys belong to. */
export async function findProject(settings: LangfuseSettings): Promise<{ id: string; name: string }> {
  const { api, noRetry } = clientFor(settings);
  const project = (await api.projects.get(noRetry))?.data?.[0];
  if (!project?.id) throw new Error('Langfuse named no project for these keys.');
  return project;
}

interface Client {
  api: LangfuseClient['api'];
  noRetry: { maxRetries: number; timeoutInSeconds: number };
}

export function clientFor({ baseUrl, publicKey, secretKey, timeoutMs }: LangfuseSettings): Client {
  const { api } = new LangfuseClient({ baseUrl, publicKey, secretKey });
  return { api, noRetry: { maxRetries: 0, timeoutInSeconds: timeoutMs / 1000 } };
}

/** Not through an OTLP exporter, which would add the headers and certificates that `OTEL_*` gives for a collector. */
export async function postSpans({ baseUrl, publicKey, secretKey, timeoutMs }: LangfuseSettings, spans: Span[]) {
  const response = await fetch(`${baseUrl}/api/public/otel/v1/traces`, {
    method: 'POST',
    headers: {
      authorization: `Basic ${Buffer.from(`${publicKey}:${secretKey}`).toString('base64')}`,
      'content-type': 'application/json',
      'x-langfuse-ingestion-version': '4',
    },
    body: JsonTraceSerializer.serializeRequest(spans.map(toReadable)),
    // A proxy's sign-in page would otherwise pass for success.
    redirect: 'manual',
    signal: AbortSignal.timeout(timeoutMs),
  });
  const reply = await response.text();
  if (response.ok) return;
  const Failed = REFUSALS.includes(response.status) ? Refused : Error;
  throw new Failed(`Langfuse answered ${response.status}: ${clip(reply, MAX_REPLY_CHARS)}`);
}

export function toRequest(missionId: string, { id, name, value, spanId, comment }: Score, traces: TraceSettings) {
  const typed =
    typeof value === 'string'
      ? ({ dataType: 'CATEGORICAL', value } as const)
      : ({ dataType: typeof value === 'boolean' ? 'BOOLEAN' : 'NUMERIC', value: Number(value) } as const);
  return {
    ...{ id, name, ...typed, traceId: traceIdOf(missionId), observationId: spanId },
    comment: traces.masking.content(comment),
    environment: traces.environment,
  };
}
