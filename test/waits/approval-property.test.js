// The stories of approval-oracle.js against the pure rules. test/long/approvals.test.js plays some on a real stack.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Problem } from '../../domain/base/problem.ts';
import { asApproved, CHANGED, toShown } from '../../domain/waits/approved-input.ts';
import { decide } from '../../domain/waits/decision.ts';
import { concludeEdit } from '../../domain/waits/edit.ts';
import { whyUndecidable } from '../../domain/waits/eligibility.ts';
import { foldWait } from '../../domain/waits/fold.ts';
import { handedOver, ownedBy, reassigned } from '../../domain/waits/owners.ts';
import { approversIn, barsFrom } from '../../domain/waits/parts.ts';
import { ApprovalRule } from '../../domain/waits/rule.ts';
import { judge, MANAGER, PEOPLE, REQUESTER, rolesOf, stories } from './approval-oracle.js';

const opened = (terms) => fold(undefined, [{ kind: 'wait.opened', waitId: String(Math.random()), terms }]);
const APPROVAL = { kind: 'approval', label: 'pay', reason: '', requester: REQUESTER, deadline: null };

function fold(wait, drafts) {
  const waits = new Map(wait && [[wait.id, wait]]);
  return drafts.reduce((_, draft) => foldWait(waits, 'm', { waitId: wait?.id, at: '', ...draft }), wait);
}

function decided(wait, caller, input) {
  try {
    return fold(wait, decide(wait, caller, { decision: 'approve', revision: wait.revision, ...(input && { input }) }));
  } catch (error) {
    if (error instanceof Problem) return undefined;
    throw error;
  }
}

/** The rules, with a few variables in place of the database. `spoil` may change each wait before a decision sees it. */
function inMemory(story, spoil = (wait) => wait) {
  const [gone, parts, effects] = [new Set(), [], []];
  let [manager, delegations, amount, wait] = [MANAGER, [], 1, undefined];
  const holder = (subject) => ({ subject, roles: rolesOf(story, subject) });
  const resolve = (entry) => [entry === 'manager' ? manager && `user:${manager}` : entry].filter(isHere);
  const isHere = (owner) => owner && !gone.has(owner.slice('user:'.length));

  function open() {
    const step = effects.length;
    const { from, mode } = story.rules[step] ?? {};
    wait = undefined;
    if (!from || from.some((entry) => !resolve(entry)[0])) return;
    const { needs, owners } = ownedBy(from.map((entry) => ({ from: entry, owners: resolve(entry) })));
    const terms = {
      ...{ ...APPROVAL, owners, parsed: true, call: { tool: 'pay', input: { amount: step === 0 ? 1 : amount } } },
      ...{ one: {}, two: { quorum: 2 }, each: { needs, quorum: needs.length } }[mode],
      barred: barsFrom(parts, { excludeApproversOf: story.separate || undefined }, 'this'),
    };
    if (!whyUndecidable(terms)) wait = opened(terms);
  }
  function change(kind, fields) {
    wait = fold(wait, [{ kind, ...fields }]);
    return true;
  }

  open();
  return {
    wait: () => wait && { id: wait.id, step: effects.length, amount: wait.call.input.amount },
    effects: () => effects,
    approve(who, edit) {
      const delegators = delegations.filter(({ to }) => to === who).map((each) => holder(each.who));
      const next = !gone.has(who) && decided(spoil(wait), { ...holder(who), delegators }, edit && { amount: edit });
      if (!next) return false;
      wait = fold(next, concludeEdit(next, { input: next.pendingEdit?.input }));
      if (wait.status !== 'approved') return true;
      effects.push({ step: effects.length, amount: wait.call.input.amount });
      parts.push(...approversIn(wait));
      open();
      return true;
    },
    delegate: (who, to) => who !== to && !gone.has(who) && !gone.has(to) && delegations.push({ who, to }),
    revoke(who) {
      delegations = delegations.filter((each) => each.who !== who);
    },
    reassign(owners, need) {
      const next = owners.every(isHere) && reassigned(wait, owners, need);
      return next?.owners && !whyUndecidable({ ...wait, ...next }) && change('wait.reassigned', next);
    },
    escalate: (added) => change('wait.escalated', { added, owners: [...new Set([...wait.owners, ...added])] }),
    fork(subject, other) {
      amount = other;
      parts.push({ subject, did: 'forked' });
      open();
      return true;
    },
    leave(who, successor) {
      gone.add(who);
      manager = successor;
      delegations = delegations.filter((each) => each.who !== who && each.to !== who);
      if (!wait.owners.some((owner) => owner === `user:${who}` || holder(who).roles.includes(owner.slice(5)))) return;
      const named = new Map(story.rules[effects.length].from.map((entry) => [entry, resolve(entry)]));
      const having = (role) => [role, PEOPLE.filter((id) => !gone.has(id) && holder(id).roles.includes(role))];
      const holders = new Map(['finance', 'legal'].map(having));
      change('wait.reassigned', { ...handedOver(wait, { left: [who], named, holders }), left: [who] });
    },
  };
}

const STORIES = stories(Number(process.env.GODWIT_STORIES ?? 400), 21);
const play = (some, spoil) => Promise.all(some.map((story) => judge(story, inMemory(story, spoil))));

test('no effect is approved by too few people, or by the wrong ones', async () => {
  const verdicts = await play(STORIES);
  expect(verdicts.flatMap(({ faults }) => faults)).toEqual([]);
  expect(verdicts.filter(({ effects }) => effects === 2).length).toBeGreaterThan(100);
});

const without = (did) => (wait) => ({ ...wait, barred: wait.barred.filter((bar) => bar.did !== did) });
test.for([
  ['any owners may meet the needs', (wait) => ({ ...wait, needs: undefined })],
  ['earlier approvers are not barred', without('approved')],
  ['forkers are not barred', without('forked')],
  ['the requester is not barred', (wait) => ({ ...wait, allowRequester: true })],
  ['a delegate counts beside their owner', (wait) => ({ ...wait, decisions: wait.decisions.map(inPerson) })],
  [
    'an edit keeps earlier approvals',
    (wait) => ({ ...wait, decisions: wait.decisions.map((each) => ({ ...each, revision: wait.revision })) }),
  ],
])('the oracle notices if %s', async ([, spoil]) => {
  expect((await play(STORIES.slice(0, 100), spoil)).flatMap(({ faults }) => faults)).not.toEqual([]);
});

function inPerson({ capacities, ...decision }) {
  return { ...decision, capacities: capacities?.map(({ needs }) => ({ subject: decision.by, needs })) };
}

test('people who can meet the needs between them do so in any order', () => {
  const roles = ['a', 'b', 'c', 'd'];
  const team = fc.tuple(
    ...roles.map((own, n) => fc.subarray(roles).map((more) => ({ subject: `u${n}`, roles: [own, ...more] }))),
  );
  const needs = roles.map((role) => ({ from: `role:${role}`, owners: [`role:${role}`] }));
  fc.assert(
    fc.property(
      team.chain((people) => fc.shuffledSubarray(people, { minLength: 4 })),
      (people) => {
        const first = opened({ ...APPROVAL, ...ownedBy(needs), quorum: 4 });
        expect(people.reduce((wait, person) => decided(wait, person), first).status).toBe('approved');
      },
    ),
    { seed: 21 },
  );
});

test('a rule that uses no new field has no new key, and so keeps its manifest hash', () => {
  expect(Object.keys(ApprovalRule.parse({ from: 'manager' }))).toEqual([
    'from',
    'deadline',
    'onTimeout',
    'quorum',
    'allowRequester',
  ]);
});

test('approved values are restored in the types of the schema, unless its fields or types have changed', () => {
  const output = { on: new Date(0), id: 1n, tags: new Set(['a']), lines: [{ unit: 'kg' }] };
  const approved = toShown(output);
  expect(approved).toEqual({ on: '1970-01-01T00:00:00.000Z', id: '1', tags: ['a'], lines: [{ unit: 'kg' }] });
  expect(asApproved({ ...output, on: new Date(), lines: [{ unit: 'lb' }] }, approved)).toEqual(output);
  for (const change of [{ fee: 1 }, { id: 2n }, { on: undefined }, { lines: [{ unit: 1 }] }])
    expect(asApproved({ ...output, ...change }, approved)).toBe(CHANGED);
});
