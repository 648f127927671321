import { runAgent } from 'godwit/testing';
import { expect, test } from 'vitest';
import { refunder } from './agents.ts';

const order = { order: 'A-1', amount: 500 };

test('a large refund is paid only once finance approves', async () => {
  const mission = await runAgent(refunder, order, {
    model: ['Your money is on its way.'],
    tools: { refund: () => ({ paid: 500, reference: 'R-1' }) },
    people: { sam: { roles: ['finance'] } },
  });
  expect(mission.waits).toMatchObject([{ label: 'refund', owners: ['role:finance'] }]);
  expect(mission.calls).toEqual([]);

  await mission.approve({ as: 'sam' });
  expect(mission.calls).toMatchObject([{ tool: 'refund', input: order }]);
  expect(mission.result).toEqual({ refunded: true, message: 'Your money is on its way.' });
});

test('a refund that nobody approves in time is not paid', async () => {
  const mission = await runAgent(refunder, order, { model: ['We are sorry.'] });
  await mission.fastForward('3 working days');
  expect(mission.calls).toEqual([]);
  expect(mission.result).toEqual({ refunded: false, message: 'We are sorry.' });
});
