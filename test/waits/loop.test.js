import { afterAll, describe, expect, test } from 'vitest';
import { calling, declareBothWays, resultsIn, startSharedModel } from '../support/model.js';
import { EXECUTIONS, stackFor } from '../support/stack.js';
import { startWorld } from '../support/world.js';
import { approve, hire, reject, sharedCompany } from './support.js';

const [model, world] = await Promise.all([startSharedModel(), startWorld()]);
afterAll(() => Promise.all([model.close(), world.close()]));

const input = { type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] };
const config = {
  models: { default: model.settings('anthropic') },
  tools: {
    note: { description: 'Takes a note.', input, http: { url: `${world.url}/note` } },
    refund: {
      description: 'Refunds.',
      input,
      http: { url: `${world.url}/refund` },
      approval: { from: ['role:finance'], deadline: '3 working days' },
    },
  },
  agents: declareBothWays({ support: { tools: ['note', 'refund'] } }),
};
const company = sharedCompany(() => ({ config }));
const effects = ({ id }) =>
  world.calls.filter(({ key }) => key.includes(id)).map(({ name, body }) => `${name} ${body.amount}`);

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const agent = `support-${execution}`;

  test('three gated calls that share an id, decided in reverse: each decision touches only its call', async () => {
    const calls = [100, 200, 300].map((amount) => ({ name: 'refund', input: { amount }, id: 'call_0' }));
    const { goal, requests } = model.script([{ calls }, 'Done.']);
    const mission = await company.ask(agent, { goal });
    const waitFor = (amount) => mission.waits.find((wait) => wait.call.input.amount === amount);

    await approve(company.fay, waitFor(300));
    expect([(await company.stack.settled(mission)).waits.length, effects(mission)]).toEqual([2, ['refund 300']]);
    await approve(company.fay, waitFor(200), { input: { amount: 20 } });
    await company.stack.settled(mission);
    await reject(company.fay, waitFor(100), { comment: 'Paid before.' });

    expect((await company.stack.settled(mission)).result).toEqual({ answer: 'Done.' });
    expect(effects(mission)).toEqual(['refund 300', 'refund 20']);
    expect(resultsIn(requests[1])).toMatchObject([
      { isError: true, text: 'Fay Example rejected refund: Paid before.' },
      { text: '[An approver changed the input of this call to {"amount":20}.]\n{"amount":20}' },
      { text: '{"amount":300}' },
    ]);
  });

  test('a follow-up that comes while the answer is under review is still put to the model', async () => {
    const { goal, requests } = model.script(['First answer.', 'Second answer.']);
    const mission = await company.ask(agent, { goal }, { constraints: { requireReview: true } });
    await company.ana.messages.send({ text: 'Also mention the date.', threadId: mission.threadId });
    await approve(company.stack.client, mission.waits[0]);
    const { waits } = await company.stack.settled(mission);
    expect([waits[0].data, requests[1].messages.at(-1).text]).toEqual([
      { answer: 'Second answer.' },
      expect.stringContaining('the date'),
    ]);
  });

  test('after an edit from 500 to 50, a new call for 500 needs a new approval', async () => {
    const { goal } = model.script([
      calling('refund', { amount: 500 }, 'call_0'),
      calling('refund', { amount: 500 }, 'call_0'),
    ]);
    const mission = await company.ask(agent, { goal });
    await approve(company.fay, mission.waits[0], { input: { amount: 50 } });
    const { waits } = await company.stack.settled(mission);
    expect([effects(mission), waits.map(({ call }) => call.input)]).toEqual([['refund 50'], [{ amount: 500 }]]);
    expect(waits[0].id).not.toBe(mission.waits[0].id);
  });

  test.for([
    ['the same call', () => 500, 1],
    ['a call that differs a little', (turn) => 500 - turn, 5],
  ])(
    'a model that repeats %s after each rejection troubles the approver a bounded number of times',
    async ([, amount, times]) => {
      const { goal } = model.script((_, turn) => calling('refund', { amount: amount(turn) }));
      let mission = await company.ask(agent, { goal });
      let asked = 0;
      for (; mission.status === 'waiting'; mission = await company.stack.settled(mission), asked++)
        await reject(company.fay, mission.waits[0]);
      expect([asked, mission.error.code, effects(mission)]).toEqual([times, 'model_stuck', []]);
    },
  );

  test('an ungated and a gated call, a restart, an approval: each ran once, and signed thinking returns unchanged', async (context) => {
    const stack = await stackFor(context, { config });
    const { ana, fay } = await hire(stack);
    const calls = [
      { name: 'note', input: { amount: 1 } },
      { name: 'refund', input: { amount: 2 } },
    ];
    const thinking = 'Let me see: "é" \\n 🦤\n';
    const { goal, requests } = model.script([{ thinking, calls }, 'Done.']);
    const mission = await stack.settled(await ana.missions.submit({ agent, input: { goal } }));
    await stack.worker.stop();
    await stack.startWorker();
    await approve(fay, mission.waits[0]);

    expect([(await stack.settled(mission)).status, effects(mission), requests.length]).toEqual([
      'completed',
      ['note 1', 'refund 2'],
      2,
    ]);
    // The server refuses a block whose text or signature differs from what it issued.
    expect(requests[1].body.messages[1].content[0]).toEqual({
      type: 'thinking',
      thinking,
      signature: expect.any(String),
    });
  });
});
