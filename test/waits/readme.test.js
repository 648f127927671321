import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { refunder } from '../../examples/refund/agents.ts';
import { runCli } from '../support/process.js';
import { sharedCompany } from './support.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const company = sharedCompany(() => ({ agents: [refunder] }));
const godwit = (who, ...args) => runCli(args, { GODWIT_URL: company.stack.url, GODWIT_KEY: company[who].key });

test('the README shows the whole example, in at most 25 lines', () => {
  const example = read('examples/refund/agents.ts');
  expect(read('README.md')).toContain(`\`\`\`ts\n${example}\`\`\``);
  expect(example.trimEnd().split('\n').length).toBeLessThanOrEqual(25);
});

test('a small refund is paid at once', async () => {
  expect((await company.ask('refunder', { order: 'A-1', amount: 100 })).result).toMatchObject({ paid: 100 });
});

test("a large one waits three working days for the requester's manager, who can approve an edit from the command line", async () => {
  const { code, stdout } = await godwit('ana', 'run', 'refunder', '{"order":"A-2","amount":500}');
  expect([code, stdout]).toEqual([3, expect.stringContaining('refund {"order":"A-2","amount":500}')]);
  const [wait] = JSON.parse((await godwit('mia', 'waits', 'list', '--mine', '--json')).stdout).items;
  expect((Date.parse(wait.deadline) - Date.parse(wait.createdAt)) / 86_400_000).toSatisfy(
    (days) => days > 2.99 && days < 5.01,
  );
  expect((await godwit('ana', 'waits', 'approve', wait.id)).code).toBe(1);
  expect((await godwit('mia', 'waits', 'approve', wait.id, '--input', '{"order":"A-2","amount":450}')).code).toBe(0);
  expect((await company.stack.settled({ id: wait.missionId })).result).toMatchObject({ paid: 450 });
});

test('a rejection ends it unpaid, with the reason', async () => {
  const mission = await company.ask('refunder', { order: 'A-3', amount: 900 });
  expect((await godwit('mia', 'waits', 'reject', mission.waits[0].id, '--comment', 'No receipt.')).stdout).toContain(
    'is rejected',
  );
  expect(await company.stack.settled(mission)).toMatchObject({
    result: { refused: 'Mia Example rejected refund: No receipt.' },
    usage: { toolCalls: 0 },
  });
});
