import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { declareBothWays } from '../support/model.js';
import { EXECUTIONS, fixture, historyText, stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

test('no key reaches the database, the history or a log, even when errors echo it', async (context) => {
  const env = { MODEL_KEY: 'MARKER-model-1234', TOOL_KEY: 'MARKER-tool-1234', CRM_TOKEN: 'MARKER-coded-1234' };
  const world = await worldFor(context, () => ({ status: 403, message: `Not with ${env.TOOL_KEY}` }));
  let turns = 0;
  const model = await startModelServer(({ headers, messages }) => {
    if (turns++ % 3 === 0) return { status: 500, message: `Trouble with ${headers.authorization}` };
    return messages.length === 1
      ? { calls: [{ name: 'refund' }, { name: 'leaky' }] }
      : messages.map(({ text }) => text).join('\n');
  });
  context.onTestFinished(model.close);
  const variable = (name) => `\${${name}}`;
  const http = { url: `${world.url}/refund`, headers: { authorization: `Bearer ${variable('TOOL_KEY')}` } };
  const config = {
    modules: [fixture('leaky-tool.ts')],
    models: { default: { ...model.settings(), apiKey: variable('MODEL_KEY'), retry: { backoff: '1ms' } } },
    tools: { refund: { description: 'Refunds.', input: { type: 'object' }, http } },
    agents: declareBothWays({ support: { tools: ['refund', 'leaky'] } }),
  };
  const stack = await stackFor(context, { config, env, worker: false });
  const servers = await Promise.all(
    ['worker', 'api'].map((command) => stack.spawn(command, { GODWIT_LOG_LEVEL: 'debug' })),
  );
  const caller = await stack.as('ana');
  stack.url = servers[1].url;

  let history = '';
  for (const execution of EXECUTIONS) {
    const body = { agent: `support-${execution}`, input: { goal: 'Refund.' } };
    const mission = await stack.settled(await (await stack.fetch('/v1/missions', { key: caller.key, body })).json());
    expect(mission.result.answer).toMatch(/Not with \[redacted\].*The CRM refused \[redacted\]/s);
    history += historyText(await stack.histories(mission));
  }
  await Promise.all(servers.map((server) => server.stop()));

  const tables = await stack.sql("select tablename from pg_tables where schemaname = 'public'");
  const rows = await Promise.all(tables.map(({ tablename }) => stack.sql(`select * from ${tablename}`)));
  const logs = servers.map((server) => server.stderr()).join('');
  expect([JSON.stringify(rows), logs]).toEqual([
    expect.stringContaining('Trouble with'),
    expect.stringContaining('Stray [redacted]'),
  ]);
  for (const place of [JSON.stringify(rows), history, logs]) {
    for (const secret of ['MARKER', caller.key, stack.key]) expect(place).not.toContain(secret);
  }
});
