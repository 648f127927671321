import fc from 'fast-check';
import { expect, test } from 'vitest';
import { throughJson } from '../../domain/base/json.ts';
import { ENTRY_KINDS, hasTrait, playsRole } from '../../domain/ledger/kinds.ts';
import { statusAfterCommand, statusAtRest } from '../../domain/ledger/status.ts';
import { fold, ledgers } from './ledgers.js';

const isCheckpoint = (entry) => playsRole(entry, 'checkpoint');

test('the state folded from entry 1 equals the state folded from the last checkpoint, at every position', () => {
  const [kinds, phases] = [new Set(), new Set()];
  let compared = 0;
  const property = fc.property(ledgers, (entries) => {
    const cached = fold([]);
    let fresh;
    for (const entry of entries) {
      if (isCheckpoint(entry)) fresh = fold([]);
      cached.apply(entry);
      fresh?.apply(entry);
      kinds.add(entry.kind);
      if (!fresh) continue;
      expect(fresh).toEqual(cached);
      phases.add(fresh.phase.name);
      compared++;
    }
  });
  fc.assert(property, { seed: 20_261_227, numRuns: 200 });
  expect([...kinds].sort()).toEqual(ENTRY_KINDS.toSorted());
  expect([...phases].sort()).toEqual(['ended', 'paused', 'running', 'stopping', 'undoing']);
  expect(compared).toBeGreaterThan(5000);
});

test('a checkpoint loses no child, grant, place in an original, or count of local steps', () => {
  const lasting = ({ children, grants, reuse }) => throughJson([[...children], [...grants], reuse]);
  const property = fc.property(ledgers, (entries) => {
    for (const { seq, kind } of entries.filter(isCheckpoint)) {
      const [before, after] = [fold(entries.slice(0, seq - 1)), fold([entries[seq - 1]])];
      expect(lasting(after)).toEqual(lasting(before));
      if (kind === 'checkpoint') expect(after.localStreak).toBe(before.localStreak + 1);
    }
  });
  fc.assert(property, { seed: 20_261_228, numRuns: 200 });
});

const ENTRIES = {
  pause: [{ kind: 'pause' }],
  resume: [{ kind: 'resume' }],
  cancel: [{ kind: 'cancel', by: 'ana' }],
  correct: [{ kind: 'correction', interrupts: true }],
  checkpoint: [{ kind: 'checkpoint', number: 2 }],
  undoAll: [{ kind: 'undoing', number: 1, status: 'failed' }],
  undoVoided: [{ kind: 'undoing', number: 1, status: 'running' }],
  ask: [{ kind: 'wait.opened', waitId: 'q', step: '0:ask:1', terms: { kind: 'answer' } }],
  block: [{ kind: 'wait.opened', waitId: 'b', terms: { kind: 'blocked' } }],
  giveUp: [
    { kind: 'wait.decided', waitId: 'b', value: { action: 'giveUp' } },
    { kind: 'wait.settled', waitId: 'b', status: 'answered' },
  ],
  unknown: [{ kind: 'teleported' }],
};
const after = (story) => fold(story.split(' ').flatMap((word) => ENTRIES[word] ?? []));

test.for([
  ['pause resume', 'running', undefined],
  ['pause cancel', 'stopping', 'cancelled'],
  ['pause correct', 'paused', 'restart'],
  ['pause correct resume', 'stopping', 'restart'],
  ['correct cancel', 'stopping', 'cancelled'],
  ['cancel correct', 'stopping', 'cancelled'],
  ['block giveUp cancel', 'stopping', 'failed'],
  ['correct undoVoided checkpoint', 'running', undefined],
  ['undoVoided correct', 'stopping', 'restart'],
  ['undoVoided cancel', 'stopping', 'cancelled'],
  ['undoAll cancel', 'undoing', undefined],
  ['undoAll correct', 'undoing', undefined],
  ['undoAll block giveUp', 'stopping', 'failed'],
  ['unknown pause resume cancel', 'unreadable', undefined],
])('after %s, the phase is %s and the stop request %s', ([story, phase, request]) => {
  const state = after(story);
  expect([state.phase.name, state.stopRequest?.status ?? state.stopRequest]).toEqual([phase, request]);
  expect(state.mayRun).toBe(phase === 'running' || phase === 'undoing');
});

test.for([
  ['ask', false, [], 'waiting'],
  ['ask', true, [], 'running'],
  ['ask', false, ['running'], 'running'],
  ['ask', false, ['queued'], 'running'],
  ['block', true, [], 'blocked'],
  ['block pause', false, [], 'paused'],
  ['', false, ['waiting'], 'waiting'],
  ['', false, ['waiting', 'blocked'], 'blocked'],
  ['', true, ['blocked'], 'running'],
])('after "%s", with calls %s and children %j, a worker says %s', ([story, calling, statuses, status]) => {
  const children = statuses.map((each) => ({ status: each }));
  expect(statusAtRest('queued', after(story), { calling, children })).toEqual([{ kind: 'status', status }]);
  expect(statusAtRest(status, after(story), { calling, children })).toEqual([]);
});

test.for([
  ['waiting', 'wait.settled', false, 'running'],
  ['waiting', 'wait.reassigned', false, undefined],
  ['waiting', 'child', false, 'running'],
  ['waiting', 'pause', false, 'paused'],
  ['blocked', 'wait.settled', true, undefined],
  ['paused', 'wait.settled', false, undefined],
  ['paused', 'resume', true, 'running'],
  ['paused', 'cancel', false, 'running'],
  ['running', 'cancel', false, undefined],
])('a %s mission that is sent %s, with a block left %s, becomes %s', ([current, kind, blocked, status]) => {
  expect(statusAfterCommand(current, [{ kind }], blocked)[0]?.status).toBe(status);
});

test('an entry that says "running" at once also wakes the workflow, which must make that true', () => {
  const resuming = ENTRY_KINDS.filter((kind) => hasTrait({ kind }, 'resumes'));
  expect(resuming).toContain('wait.settled');
  expect(resuming.filter((kind) => !hasTrait({ kind }, 'wakes'))).toEqual([]);
});
