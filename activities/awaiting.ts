import type { RequestOf } from '../agents/runner/request.ts';
import type { Draft, EntryKind, Outcome } from '../domain/entry.ts';
import { violations } from '../domain/schema.ts';
import { outcomeOf, WITHDRAWN } from '../domain/verdict.ts';
import type { WaitAsk } from '../domain/wait-rule.ts';
import { resolveOwners } from '../services/identity.ts';
import { readEntries } from '../services/store/ledger.ts';
import { type Engine, persist } from './engine.ts';
import type { View } from './live-mission.ts';
import { opening } from './waits.ts';

/** Takes each `ctx.await` one move further: opens its wait, or records how that was settled. */
export async function serveAwaits(view: View, engine: Engine): Promise<Draft[]> {
  const { run, journal } = view;
  const held = new Set(journal.openWaits.map((wait) => wait.step));
  const requests = (run?.pending ?? []).filter((request) => request.kind === 'awaited');

  const outcomes = requests.flatMap(({ ref }): Draft[] => {
    const { verdict } = journal.step(ref.step);
    if (verdict) return [{ kind: 'awaited', ...ref, ...outcomeOf(verdict) }];
    return run?.ending ? [{ kind: 'awaited', ...ref, error: WITHDRAWN }] : [];
  });
  // One at a time, so that two cannot take the same event.
  const next = requests.find(({ ref }) => !held.has(ref.step));
  return outcomes.length > 0 || !next ? outcomes : [await open(engine, view, next)];
}

async function open(engine: Engine, view: View, { input, ref }: RequestOf<'awaited'>): Promise<Draft> {
  const early = await arrivedEarly(engine, view, input);
  return early ? { kind: 'awaited', ...ref, ...early } : opening(engine, view, input, ref);
}

async function arrivedEarly(
  engine: Engine,
  view: View,
  ask: WaitAsk,
): Promise<(Outcome & { event?: number }) | undefined> {
  const read = <Kind extends EntryKind>(kind: Kind, after?: number) =>
    persist(engine, (db) => readEntries(db, view.id, { kind, after }));
  if (ask.kind === 'message') return (await read('message', ask.readTo)).length > 0 ? {} : undefined;
  if (ask.kind !== 'event') return undefined;

  const events = (await read('event')).filter(({ name }) => name === ask.label);
  if (!events[0]) return undefined;
  const taken = new Set((await read('awaited', events[0].seq)).map(({ event }) => event));
  const { owners } = await persist(engine, (db) => resolveOwners(db, view.started.requester, ask.from ?? []));
  const event = events.find(
    ({ seq, principals, value }) =>
      !taken.has(seq) &&
      (!ask.from || principals.some((principal) => owners.includes(principal))) &&
      violations(ask.schema ?? {}, value, '').length === 0,
  );
  return event && { result: event.value, event: event.seq };
}
