import { randomUUID } from 'node:crypto';
import { Problem } from '../../domain/base/problem.ts';
import { lowerBudget } from '../../domain/budget/budget.ts';
import type { SignedIn } from '../../domain/identity/identity.ts';
import { describeStarters, inputErrors, mayStart, unenforceable } from '../../domain/mission/manifest.ts';
import type { Submission } from '../../domain/mission/mission.ts';
import type { SpanRef } from '../../domain/telemetry/traceparent.ts';
import type { ThreadContext } from '../../domain/threads/thread.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { listPublished } from '../store/deployment/manifests.ts';
import { readEarlier } from '../store/queries/threads.ts';
import { type Accepted, startUnlessOpen } from './start.ts';

/** Where a submission came from. */
interface Origin {
  span?: SpanRef;
  channel?: string;
  open?: ThreadContext['open'];
}

/** Accepts a mission. From the commit on it cannot be lost: the outbox starts its workflow. */
export async function submitMission(
  db: Database,
  caller: SignedIn,
  submission: Submission,
  { span, channel, open = [] }: Origin = {},
): Promise<Accepted> {
  const { keyRoles, ...requester } = caller;
  const { threadId = randomUUID(), labels = {}, constraints = {} } = submission;
  const { hash, manifest, input, budget } = await checkSubmission(db, caller, submission);

  const said = submission.threadId ? await readEarlier(db, caller, threadId, manifest.name) : [];
  const quotes = [...new Set([...said, ...open].map(({ missionId }) => missionId))];
  const earlier = said.map(({ role, text }) => ({ role, text }));

  const pins = { agent: manifest.name, version: manifest.version, manifest: hash };
  return transaction(db, (tx) =>
    startUnlessOpen(tx, caller, {
      id: randomUUID(),
      execution: manifest.execution,
      readers: manifest.access.read,
      started: {
        kind: 'started',
        ...pins,
        threadId,
        key: submission.key,
        requester,
        keyRoles,
        caller: span,
        channel,
        ...(quotes.length > 0 && { thread: { earlier, open }, quotes }),
        labels,
        budget,
        constraints,
        input,
      },
    }),
  );
}

/** Throws the `Problem` for which a submission would be refused. */
export async function checkSubmission(db: Database, caller: SignedIn, submission: Submission) {
  const { input = {} } = submission;
  const { hash, manifest } = await chooseVersion(db, submission);
  if (!mayStart(caller, manifest)) throw new Problem('forbidden', describeStarters(manifest));
  const errors = inputErrors(manifest, input);
  if (errors.length > 0) throw Problem.invalid(errors);
  const budget = lowerBudget(manifest.budget, submission.budget);
  const message = unenforceable(manifest, budget);
  if (message) throw Problem.invalid([{ field: 'budget.costUsd', message }]);
  return { hash, manifest, input, budget };
}

export async function chooseVersion(db: Database, { agent, version }: Submission) {
  const versions = await listPublished(db, agent);
  const chosen = versions.find(({ manifest, current }) => (version ? manifest.version === version : current));
  if (chosen) return chosen;

  const [field, wanted, known] =
    versions.length > 0
      ? ['version', `version ${version} of ${agent}`, versions.map(({ manifest }) => manifest.version)]
      : ['agent', `agent ${agent}`, (await listPublished(db)).map(({ manifest }) => manifest.name)];
  const message = `No worker has published ${wanted}. Published: ${[...new Set(known)].join(', ') || 'none'}.`;
  throw new Problem('unknown_agent', message, [{ field, message }]);
}
