import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkDeployment } from '../../runtime/check.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { expectToSurviveKills } from '../hosts/framework.js';
import { startHostStack, startSurroundings } from '../hosts/stack.js';
import { KIT, lacksPython, PYTHON } from '../hosts/support.js';
import { cleanEnv } from '../support/process.js';
import { exec } from '../support/programs.js';
import { EXECUTIONS, underBoth } from '../support/stack.js';
import { gate } from '../support/world.js';

const PATIENTLY = { timeout: 60_000, interval: 200 };

describe.skipIf(lacksPython())('with Python,', () => {
  test("the kit's own tests pass", async () => {
    const pytest = exec(PYTHON, ['-m', 'pytest', '-q', '-p', 'no:cacheprovider'], { cwd: KIT, env: cleanEnv() });
    const { stdout, code = 0 } = await pytest.catch((error) => error);
    expect(code, stdout).toBe(0);
  });

  test('Pydantic AI outlasts a killed host and a killed worker, and repeats no call', (context) =>
    expectToSurviveKills(context, 'pydantic_ai', PYTHON));

  // These kill the one host, and so run in order.
  describe('a host', () => {
    let around;
    let stack;
    let approve;
    beforeAll(async () => {
      around = await startSurroundings();
      stack = await startHostStack(around, { engine: { rolloutGrace: '0s' } });
      const finance = await stack.as('sam', ['finance']);
      approve = ({ waits }) => finance.waits.decide(waits[0].id, { decision: 'approve' });
    });
    afterAll(async () => {
      await stack?.stop();
      await around?.stop();
    });
    const expectNoRuns = () => expect.poll(async () => (await stack.introspect()).runs, PATIENTLY).toBe(0);
    const killHost = async () => process.kill((await stack.introspect()).pid, 'SIGKILL');

    test("gets none of the worker's settings, and its agents are listed with its name", async () => {
      const { variables } = await stack.introspect();
      expect(variables.filter((name) => /GODWIT|DATABASE|TEMPORAL|VITEST/.test(name))).toEqual([]);
      const { items } = await stack.client.agents.list();
      expect(items.find(({ name }) => name === 'talker')).toMatchObject({
        host: 'main',
        inputSchema: { required: ['goal'] },
      });
    });

    test('holds no thread for a waiting mission, and code that catches the suspension can do nothing', async () => {
      const missions = await underBoth((execution) => stack.run(execution, { tool: 'gated', tag: 'waits' }));
      missions.push(await stack.run('parent', { tag: 'waits' }));
      expect(missions.map(({ status }) => status)).toEqual(Array(3).fill('waiting'));
      await expectNoRuns();
      expect(await stack.metrics()).toContain('godwit_worker_host_runs{name="main"} 0');
      expect(around.callsOf('waits')).toEqual([]);

      await Promise.all(missions.map(approve));
      for (const mission of missions) expect(await stack.ended(mission)).toMatchObject({ result: '"done"' });
      expect(around.callsOf('waits')).toHaveLength(3);
    });

    test('stops the run of a mission that is cancelled', async () => {
      const [called, held] = [gate(), gate()];
      around.on.cancelled = () => called.open() ?? held.opened;
      const mission = await stack.submit('blackbox', { tool: 'repeatable', tag: 'cancelled' });
      await called.opened;
      expect((await stack.introspect()).runs).toBe(1);
      await stack.client.missions.cancel(mission.id, { abort: true });
      expect((await stack.ended(mission)).status).toBe('cancelled');
      await expectNoRuns();
      held.open();
      expect(around.callsOf('cancelled')).toHaveLength(1);
    });

    test.for(EXECUTIONS)('that dies in a call uses no attempt, and repeats it under one key (%s)', async (tag) => {
      around.on[tag] = ({ pid }) => void (around.callsOf(tag).length === 1 && process.kill(pid, 'SIGKILL'));
      const mission = await stack.ended(await stack.submit(tag, { tool: 'repeatable', tag }));
      const [first, second] = around.callsOf(tag);
      expect([mission.result, second.key, second.body.attempt]).toEqual(['"done"', first.key, 1]);
      expect(await stack.ledger(mission, 'failure')).toEqual([]);
    });

    test('that dies in an unsafe call blocks the mission, and does not repeat it', async () => {
      around.on.unsafe = ({ pid }) => void process.kill(pid, 'SIGKILL');
      const mission = await stack.submit('stepwise', { tool: 'unsafe', tag: 'unsafe' });
      const { waitId } = await stack.entry(mission, ({ terms }) => terms?.label === 'outcome_unknown');
      await stack.client.waits.decide(waitId, { decision: 'answer', value: { action: 'outcome', result: 'paid' } });
      expect((await stack.ended(mission)).result).toBe('paid');
      expect(around.callsOf('unsafe')).toHaveLength(1);
    });

    test('that stays down blocks its missions with the cause, and they go on by themselves when it is back', async () => {
      const approved = await stack.run('stepwise', { tool: 'gated', tag: 'outage' });
      around.set('broken', 'yes');
      await killHost();
      await expect.poll(stack.metrics, PATIENTLY).toContain('godwit_worker_host_up{name="main"} 0');
      await approve(approved);
      const [fresh, unwanted] = await underBoth((execution) =>
        stack.submit(execution, { tool: 'unsafe', tag: 'outage' }),
      );
      for (const mission of [approved, fresh, unwanted]) {
        const reason = expect.stringMatching(/^The host main is down: /);
        expect(await stack.settled(mission)).toMatchObject({
          status: 'blocked',
          waits: [{ label: 'host_down', reason }],
        });
      }
      await stack.client.missions.cancel(unwanted.id, {});
      expect((await stack.ended(unwanted)).status).toBe('cancelled');

      around.set('broken');
      for (const mission of [approved, fresh]) expect((await stack.ended(mission)).result).toBe('"done"');
      expect(around.callsOf('outage')).toHaveLength(2);
    });

    test("streams a model's text, and a check shows what a changed prompt or version would break", async () => {
      const seen = gate();
      async function* text() {
        yield 'Hel';
        // So the reply ends only if its first piece has reached the event stream.
        await seen.opened;
        yield 'lo';
      }
      const mission = await stack.submit('talker', { goal: around.model.script([{ text: text() }]).goal });
      const onText = (event) => event.text === 'Hel' && seen.open();
      for await (const { status } of stack.client.missions.events(mission.id, { onText }))
        if (status === 'waiting') break;
      await stack.run('blackbox', { tool: 'gated', tag: 'checked' });

      async function check(patience) {
        const config = parseConfig({ ...stack.config, engine: { patience } }, {});
        return (await checkDeployment(stack.env, config, stack.agents)).broken.flatMap(({ breakages }) => breakages);
      }
      expect(await check('20s')).toEqual([]);
      around.set('prompt', 'Be kind.');
      around.set('version', '2');
      expect(await check('4s')).toMatchObject([
        {
          cause: 'divergence',
          reason: expect.stringMatching(/input\.latest\.0\.content was ".* Be brief\.", and on replay ".* Be kind\."/),
        },
        { cause: 'version_missing' },
      ]);
    });
  });
});
