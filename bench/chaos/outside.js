// The outside system, the model and Slack. They run in this process, which no fault touches, and log whatever reaches them.
import { setTimeout as sleep } from 'node:timers/promises';
import { startModelServer } from 'godwit/testing';
import { startSlack } from '../../test/chat/slack.js';
import { HANG_UP, startWorld } from '../../test/support/world.js';
import { REPLY_TOKENS } from './plans.js';
import { randomFrom } from './random.js';

/** Announces each `call` and each `turn` on `moments`, before it is answered. */
export async function startOutside(seed, moments) {
  const log = { calls: [], turns: [], refusals: 0 };
  const downUntil = {};
  const work = (id) => sleep(randomFrom(seed, 'work', id).between(10, 200));
  let trouble = { until: 0 };

  const world = await startWorld(async ({ name: tool, key, body }, receipt) => {
    if (Date.now() < downUntil[tool]) return { status: 503, refusal: ++log.refusals };
    const call = { tool, key, receipt, at: Date.now(), ...body };
    log.calls.push(call);
    let reply = { receipt };
    const takeDown = (forMs) => (downUntil[tool] = Date.now() + forMs);
    moments.emit('call', { tool, id: body.input.id, pid: body.worker, takeDown, drop: () => (reply = HANG_UP) });
    await work(body.input.id);
    call.until = Date.now();
    return reply;
  });

  const model = await startModelServer(async (request) => {
    moments.emit('turn', { spoil: (reply, forMs) => (trouble = { reply, until: Date.now() + forMs }) });
    const { id, calls } = readTurn(request);
    const usage = { input: 10, output: Math.min(REPLY_TOKENS, request.maxOutputTokens) };
    const reply = { text: id, calls, usage, ...(Date.now() < trouble.until && trouble.reply) };
    log.turns.push({ id, at: Date.now(), outputTokens: reply.status ? 0 : usage.output });
    await work(id);
    return reply;
  });

  const slack = await startSlack();

  async function stop() {
    slack.close();
    world.close();
    await model.close();
  }
  return { log, worldUrl: world.url, model: model.settings(), slack, stop };
}

/** The first message is a lone turn's id, or a loop's plan, whose next round the model is to ask for. */
function readTurn({ messages }) {
  const { id, rounds } = JSON.parse(messages[0].text);
  if (!rounds) return { id };
  const round = messages.filter(({ role }) => role === 'assistant').length;
  return { id: `${id}.turn${round + 1}`, calls: rounds[round]?.map(({ tool, input }) => ({ name: tool, input })) };
}
