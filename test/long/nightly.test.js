import { expect, test } from 'vitest';
import { inPackage } from '../../services/package.ts';
import { officeFor } from '../processes/support.js';
import { removeSchedules, tickThrough } from '../schedules/support.js';
import { stackFor } from '../support/stack.js';

test('the nightly job checks 500 accounts through a kill, within the rate, and flags each difference once', async (context) => {
  const office = await officeFor(context);
  const stack = await stackFor(context, { worker: false });
  context.onTestFinished(() => removeSchedules(stack, { nightly: {} }));
  const sample = { GODWIT_CONFIG: inPackage('examples/processes/godwit.yaml'), KESTREL_OFFICE_URL: office.url };
  const first = await stack.spawn('worker', sample);
  const tonight = Date.parse((await stack.client.schedules.get('nightly')).nextRuns[1]);
  const [{ missionId: id }] = await tickThrough(stack, 'nightly', tonight);

  await stack.entry({ id }, ({ kind, input }) => kind === 'tool' && input.id === 'AC-1320');
  await first.kill();
  await stack.spawn('worker', sample);
  const flagged = ['AC-1042', 'AC-1311', 'AC-1488'];
  expect(await stack.ended({ id })).toMatchObject({ requester: 'nightly-job', result: { flagged } });
  expect((await office.get('/accounts')).flags.map(({ account }) => account).sort()).toEqual(flagged);
  const ledger = await stack.ledger({ id });
  expect(ledger.filter(({ kind, name }) => kind === 'tool' && name === 'get_statement')).toHaveLength(500);
  expect(ledger.filter(({ kind }) => kind === 'failure')).toEqual([]);
});
