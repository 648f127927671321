import { expect, test } from 'vitest';
import { describeWait } from '../../cli/describe-wait.ts';
import { blockTerms } from '../../domain/waits/block.ts';

const shown = (terms) => describeWait({ id: 'w', status: 'open', revision: 1, decisions: [], ...terms }).split('\n');

test('a call of unknown outcome is shown with the key to look up, and a retry last, with a warning', () => {
  const call = { tool: 'pay', input: 5, idempotencyKey: 'm:0:pay:1' };
  expect(shown(blockTerms({ cause: 'outcome_unknown', reason: 'It was cut off.', call }))).toEqual([
    'Wait w (outcome_unknown) is open, for role:operator: It was cut off.',
    '  Call      pay 5',
    '  Key       m:0:pay:1',
    `  Next      godwit waits answer w '{"action":"outcome","result":VALUE}'   # if it took effect: find that out first`,
    `  or        godwit waits answer w '{"action":"giveUp"}'`,
    `  or        godwit waits answer w '{"action":"retry"}'   # calls pay again, and so may repeat its effect`,
  ]);
});

test('a spent cap is answered by raising it, and a repeated effect by a result that needs no inquiry', () => {
  const capped = (value) => shown(blockTerms({ cause: 'cap_spent', reason: '', data: { cap: 'teams', value } })).at(-2);
  expect(capped('$(x)')).toContain('Next      godwit caps raise teams USD --value VALUE ');
  expect(capped('')).not.toContain('--value');
  const repeats = blockTerms({ cause: 'effect_repeats', reason: '', call: { tool: 'pay', input: 5 } });
  expect(shown(repeats).at(-3)).toMatch(/"outcome".*makes no call$/);
});

test('the command for an edited call names its revision', () => {
  expect(shown({ kind: 'approval', owners: [], revision: 2 }).at(-1)).toContain('waits approve w --revision 2');
});
