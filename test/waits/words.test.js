import { expect, test } from 'vitest';
import { labelOf } from '../../domain/threads/auto-reply.ts';
import { decide } from '../../domain/waits/decision.ts';
import { describeTerms } from '../../domain/waits/describe.ts';
import { foldWait } from '../../domain/waits/fold.ts';
import { outcomeOf } from '../../domain/waits/outcome.ts';

// These people are fictional.
const terms = {
  kind: 'approval',
  label: 'refund',
  reason: '100 chairs are needed.',
  owners: ['user:100', 'user:constructor', 'role:finance'],
  names: { 100: 'Ana Example' },
  deadline: '2130-01-07T09:30:15.250Z',
};
const OWNERS = 'Ana Example or constructor or someone with the role finance';

function after(draftsFor) {
  const waits = new Map();
  const opened = foldWait(waits, 'm', { kind: 'wait.opened', waitId: 'w', terms });
  return draftsFor(opened).reduce((_wait, draft) => foldWait(waits, 'm', draft), opened);
}

test('people read of a wait in names and clock times, and of someone with no name by their subject', () => {
  expect(describeTerms(terms)).toBe(
    `Waiting for approval of refund by ${OWNERS} until 2130-01-07 09:30 UTC: 100 chairs are needed.`,
  );
  expect(outcomeOf(after(() => [{ kind: 'wait.settled', waitId: 'w', status: 'expired' }])).error.message).toBe(
    `refund got no approval from ${OWNERS} by 2130-01-07 09:30 UTC.`,
  );
});

test('someone who decides through a role is named from the ledger alone, and their comment is left as written', () => {
  const fay = { tenant: 'default', subject: '200', name: 'Fay Example', roles: ['finance'] };
  const wait = after((open) => decide(open, fay, { decision: 'reject', comment: '200 is too much.' }));
  expect(outcomeOf(wait).error.message).toBe('Fay Example rejected refund: 200 is too much.');
  expect(wait.names).toEqual({ 100: 'Ana Example', 200: 'Fay Example' });
  expect(wait.decisions).toEqual([{ decision: 'reject', comment: '200 is too much.', by: '200', revision: 1 }]);
  expect(() => decide(wait, fay, { decision: 'approve' })).toThrow('This wait is already rejected, by Fay Example.');
});

test('a request of several fields is read back without its JSON', () => {
  const label = (request) => labelOf({ agent: 'purchase', request });
  expect(label('{"item":"two desks","amount":500}')).toBe('"item: two desks, amount: 500" (purchase)');
  expect(label('{"item": two')).toBe('"{"item": two" (purchase)');
});
