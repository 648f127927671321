import { fingerprint } from '../../domain/base/json.ts';
import { inPieces } from '../../domain/base/page.ts';
import type { Expectation } from '../../domain/evaluation/case.ts';
import type { Check } from '../../domain/evaluation/report.ts';
import { spanIdOf } from '../../domain/telemetry/ids.ts';
import type { Masking } from '../../domain/telemetry/masking.ts';
import type { Attributes, Span } from '../../domain/telemetry/span.ts';
import { spanRef } from '../../domain/telemetry/traceparent.ts';
import type { Database } from '../store/db/database.ts';
import { readFamily } from '../store/ledger/family.ts';
import { clientFor, type LangfuseSettings, postSpans, toRequest } from './langfuse.ts';
import { SpanReader } from './reader.ts';

/** One run of a case, and the experiment that it belongs to. */
export interface ExperimentItem {
  experiment: { id: string; name: string };
  missionId: string;
  caseName: string;
  expected: Expectation | undefined;
  checks: Check[];
}

/** Keeps these traces, and their cost, apart from those of real work. */
const ENVIRONMENT = 'evaluation';
const REQUEST_BYTES = 400_000;
const RETRIES = 4;
const AT_ONCE = 4;

/**
 * Langfuse 4 makes an experiment of the traces that name it, so there is nothing to create first. Every id is derived,
 * so an item that is sent again replaces itself.
 */
export async function sendExperiments(
  db: Database,
  langfuse: LangfuseSettings,
  masking: Masking,
  items: ExperimentItem[],
) {
  const traces = { masking, environment: ENVIRONMENT, temporalLink: () => '', langfuseLink: () => undefined };
  const reader = new SpanReader(db, traces);
  const { api, noRetry } = clientFor(langfuse);

  async function send(item: ExperimentItem): Promise<void> {
    const { missionId, checks } = item;
    const family = await readFamily(db, missionId);
    // A run whose input the agent refused has no mission, and so no trace to score.
    if (family.length === 0) return;
    for (const { id, head, pinned } of family) {
      for (let seq = 0; seq < head; ) {
        const batch = await reader.read({ missionId: id, seq, head, pinned, refusals: 0 }, REQUEST_BYTES);
        const spans = batch?.spans.map((span) => inExperiment(span, item, Number(family[0]?.createdAt), masking)) ?? [];
        if (spans.length > 0) await postSpans(langfuse, spans);
        seq = batch?.seq ?? head;
      }
    }
    const scores = [{ name: 'passed', passed: checks.every(({ passed }) => passed) }, ...checks];
    for (const { name, passed, detail: comment } of scores as Check[]) {
      const score = { id: fingerprint([missionId, name]), name, value: passed, spanId: spanIdOf(missionId), comment };
      await api.scores.create(toRequest(missionId, score, traces), { ...noRetry, maxRetries: RETRIES });
    }
  }
  for (const some of inPieces(items, () => 1, AT_ONCE)) await Promise.all(some.map(send));
}

/** An item is one trace, so a child's spans join its root's. A run has no workflow to link to. */
function inExperiment(
  span: Span,
  { experiment, missionId, caseName, expected }: ExperimentItem,
  begunMs: number,
  masking: Masking,
): Span {
  const root = spanRef(missionId);
  const isRoot = span.spanId === root.spanId;
  const unfitting = span.traceId === root.traceId ? /\.metadata\.temporal/ : /\.metadata\.temporal|^langfuse\.trace\./;
  const own = Object.entries(span.attributes).filter(([name]) => !unfitting.test(name));
  const attributes: Attributes = {
    ...Object.fromEntries(own),
    'langfuse.experiment.id': experiment.id,
    'langfuse.experiment.name': experiment.name,
    'langfuse.experiment.item.id': fingerprint(caseName).slice(0, 16),
    'langfuse.experiment.item.root_observation_id': root.spanId,
    'langfuse.experiment.item.expected_output': isRoot ? masking.content(expected) : undefined,
    'langfuse.experiment.item.metadata.case': isRoot ? masking.label(caseName) : undefined,
  };
  // Its first entry has the time of the recorded mission.
  const placed = isRoot ? { startMs: begunMs } : { parentId: span.parentId ?? root.spanId };
  return { ...span, ...placed, traceId: root.traceId, links: [], attributes };
}
