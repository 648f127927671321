import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AGENTS, agents, all, folder, made } from '../fixtures/airline.js';
import { startSharedModel } from '../support/model.js';
import { fixture, startStack } from '../support/stack.js';

/** By run: the number of the call, from 1, whose arguments the model `changed` gets wrong. */
const WRONG = new Map(
  all
    .flatMap(({ calls }, index) => (calls.length > 1 ? [[index, 1 + (index % calls.length)]] : []))
    .filter((_, place) => place % 11 === 0)
    .slice(0, 10),
);

/** Each reply is chosen by its place in the conversation, so the script serves any number of missions. */
function scriptOf({ replies, calls }, index) {
  const wrong = calls[WRONG.get(index) - 1];
  const spoil = (call) => (call === wrong ? { ...call, arguments: '{"mistake":true}' } : call);
  return ({ model, messages }) => {
    const reply = replies[messages.filter(({ role }) => role === 'assistant').length];
    return model === 'changed' ? { ...reply, calls: reply.calls.map(spoil) } : reply;
  };
}

// Each recorded GPT-4o run is one mission, and each of its turns one tool loop.
describe.skipIf(!folder)('recorded airline runs (needs shared/data/airline-runs)', () => {
  let model;
  let stack;
  beforeAll(async () => {
    model = await startSharedModel();
    const models = Object.fromEntries(AGENTS.map(([, api]) => [api, model.settings(api)]));
    const changed = { ...model.settings(), model: 'changed' };
    stack = await startStack({ agents, config: { modules: [fixture('airline.js')], models: { ...models, changed } } });
  });
  afterAll(() => Promise.all([stack.stop(), model.close()]));

  test('the data is whole', () => {
    expect([all.length, all.flatMap((run) => run.calls).length, all.filter((run) => run.reusesId).length]).toEqual([
      152, 888, 37,
    ]);
  });

  const chosen = all.map((run, index) => [index, AGENTS[index % AGENTS.length].join('-'), run]);
  test.concurrent.for(chosen)(
    'run %i, %s: every call is made once, in order, with its arguments',
    async ([index, agent, run]) => {
      const { goal, requests } = model.script(scriptOf(run, index), run.goals[0]);
      const mission = await stack.run(agent, { index, goals: [goal, ...run.goals.slice(1)] });
      expect(mission.error ?? mission.result).toEqual(
        run.replies.filter(({ calls }) => calls.length === 0).map(({ text }) => text),
      );
      expect(made[index]).toEqual(run.calls.map(({ name, arguments: text }) => ({ name, input: JSON.parse(text) })));

      const { messages, api } = requests.at(-1);
      expect(agent.endsWith(api)).toBe(true);
      expect(messages.map(({ role }) => role)).toEqual(run.roles.slice(0, -1));
      const shown = messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
      expect(shown).toEqual(run.results.map((result) => result || '(empty)'));
    },
  );

  test('an evaluation of all of them finds the ten in which a changed model goes wrong, each at its step', async () => {
    const flags = ['--candidate', 'model:changed', '--same-result', '--max-calls', '5000', '--json'];
    const { code, stdout, stderr } = await stack.cli('eval', '--status', 'completed', '--limit', '200', ...flags);
    expect(code, stderr).toBe(1);
    const { results, baseline, change } = JSON.parse(stdout);
    expect([baseline.passed, results.filter((each) => each.baseline.shown.departure)]).toEqual([152, []]);

    const { items } = await stack.client.missions.list({ limit: 200 });
    const indexOf = ({ missionId }) => items.find(({ id }) => id === missionId).input.index;
    const others = results.filter(({ verdict }) => verdict !== 'same');
    expect(new Map(others.map((each) => [indexOf(each), each.candidate.shown.departure.step]))).toEqual(WRONG);
    expect(others.map(({ verdict }) => verdict)).toEqual(Array(10).fill('worse'));
    expect([change.high < 0, items.length]).toEqual([true, 152]);
  });
});
