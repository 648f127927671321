import { randomUUID } from 'node:crypto';
import { clock } from '../../domain/base/clock.ts';
import { nameOf, namesOf } from '../../domain/identity/identity.ts';
import type { Draft, StepRef } from '../../domain/ledger/entry.ts';
import { type Block, blockTerms } from '../../domain/waits/block.ts';
import { DEFAULT_CALENDAR, timeAfter } from '../../domain/waits/calendar.ts';
import { whyUndecidable } from '../../domain/waits/eligibility.ts';
import { OPERATORS, ownedBy, reassigned, union } from '../../domain/waits/owners.ts';
import type { WaitAsk } from '../../domain/waits/rule.ts';
import { isPastDeadline, type Need, type Wait, type WaitTerms } from '../../domain/waits/wait.ts';
import { resolveOwners } from '../../services/identity/identify.ts';
import type { Database } from '../../services/store/db/database.ts';
import { readBars } from '../../services/waits/bars.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, withDbRetry } from '../engine.ts';

/** A review has a step's id, but is no step that the agent asked for. */
type WaitRef = StepRef | { step: string };

/** Caps reminders however short `remind` is, so that a wait cannot flood its owners. */
const MAX_REMINDERS = 100;

/** Opens a wait for an operator. With a step it holds that step, and without one the whole mission. */
export function openBlock(block: Block, step?: string): Draft {
  return { kind: 'wait.opened', waitId: randomUUID(), step, terms: blockTerms(block) };
}

/** Opens a wait, with its owners resolved and its times made absolute. If that cannot be done, it blocks the step. */
export async function openWait(engine: Engine, snapshot: Snapshot, ask: WaitAsk, ref: WaitRef): Promise<Draft> {
  const { from, deadline, remind, escalate, calendar, reason, require: _require, readTo: _readTo, ...given } = ask;
  const { requester } = snapshot.started;
  const worded = {
    ...given,
    reason: reason ?? `${snapshot.manifest.name} needs "${ask.label}" for ${nameOf(requester)}.`,
  };
  const opened = (terms: WaitTerms): Draft => ({ kind: 'wait.opened', waitId: randomUUID(), ...ref, from, terms });
  // The record answers an evaluation's waits, so they need neither the directory nor a deadline.
  if (engine.evaluation) return opened({ ...worded, owners: from ?? [], deadline: null });
  const block = (cause: Block['cause'], why: string) => openBlock({ cause, reason: why }, ref.step);
  if (calendar && !Object.hasOwn(engine.calendars, calendar))
    return block('calendar_missing', `${ask.label} needs calendars.${calendar} in godwit.yaml.`);
  const { names, flaw, ...owned } = await withDbRetry(engine, (db) => findOwners(db, snapshot, ask, ref.step));
  const later = escalate && (await withDbRetry(engine, (db) => resolveOwners(db, requester, escalate.to)));

  const now = clock.now();
  const after = (span: string) => new Date(timeAfter(now, span, calendarOf(engine, calendar))).toISOString();
  const terms: WaitTerms = {
    ...worded,
    ...owned,
    requester: requester.subject,
    names: { ...namesOf(requester), ...names, ...later?.names },
    deadline: after(deadline),
    remind: remind ? { at: after(remind), every: remind, sent: 0, calendar } : undefined,
    escalate: escalate && { at: after(escalate.after), to: escalate.to },
    anySender: ask.kind === 'event' && !from ? true : undefined,
  };
  const why = flaw || whyUndecidable(terms);
  if (why) return block('owner_unknown', `Nobody can be asked about ${ask.label}. ${why}`);
  return opened(terms);
}

type Owned = Pick<WaitTerms, 'owners' | 'needs' | 'quorum' | 'barred' | 'names'> & { flaw?: string };

/** Who is to be asked, and who is barred. Owners that an operator has assigned never lower the number of people needed. */
async function findOwners(db: Database, { id, started, state }: Snapshot, ask: WaitAsk, step: string): Promise<Owned> {
  const { requester } = started;
  const { assigned } = state.step(step);
  const from = ask.from ?? (ask.kind === 'time' || ask.kind === 'callback' ? [] : [`user:${requester.subject}`]);
  const bars = ask.kind === 'approval' ? await readBars(db, { ...ask, missionId: id, step }) : undefined;
  const found = await resolveOwners(db, requester, assigned ?? from);
  const names = { ...bars?.names, ...found.names };
  const plain = { owners: found.owners, barred: bars?.barred, names, flaw: found.missing.join(' ') };
  if (ask.require !== 'each') return plain;

  const needs: Need[] = [];
  for (const entry of from) {
    const each = await resolveOwners(db, requester, [entry]);
    needs.push({ from: entry, owners: each.owners });
    Object.assign(names, each.names);
  }
  const ruled = { ...plain, ...ownedBy(needs), quorum: Math.max(ask.quorum ?? 1, needs.length) };
  if (!assigned || plain.flaw) return ruled;
  const next = reassigned({ ...ask, ...ruled, requester: requester.subject }, found.owners);
  return typeof next === 'string'
    ? { ...ruled, flaw: 'Assign someone whom the rule does not name already.' }
    : { ...ruled, ...next };
}

/** Expires, escalates or reminds the waits that are due. After any downtime, a wait gets at most one reminder. */
export async function applyDeadlines(snapshot: Snapshot, engine: Engine): Promise<Draft[]> {
  const now = clock.now();
  const drafts: Draft[] = [];
  for (const wait of snapshot.state.openWaits) {
    const { id: waitId, remind, escalate } = wait;
    if (isPastDeadline(wait, now)) drafts.push({ kind: 'wait.settled', waitId, status: 'expired' });
    else if (escalate && Date.parse(escalate.at) <= now)
      drafts.push(await escalation(engine, snapshot, wait, escalate.to));
    else if (remind && Date.parse(remind.at) <= now) {
      const next = new Date(timeAfter(now, remind.every, calendarOf(engine, remind.calendar)));
      const nextAt = remind.sent + 1 < MAX_REMINDERS ? next.toISOString() : undefined;
      drafts.push({ kind: 'wait.reminded', waitId, nextAt });
    }
  }
  return drafts;
}

/** Resolves the added owners now, since days may have passed. Operators replace any who cannot be found. */
async function escalation(engine: Engine, { started }: Snapshot, wait: Wait, to: string[]): Promise<Draft> {
  const { owners, names, missing } = await withDbRetry(engine, (db) => resolveOwners(db, started.requester, to));
  const added = missing.length > 0 ? [...owners, OPERATORS] : owners;
  return { kind: 'wait.escalated', waitId: wait.id, added, names, owners: union(wait.owners, added) };
}

function calendarOf({ calendars }: Engine, name = 'default') {
  return calendars[name] ?? calendars.default ?? DEFAULT_CALENDAR;
}
