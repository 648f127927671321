// What every contender shares: the work of a step, and how a round is run and timed.
import { randomBytes } from 'node:crypto';
import OpenAI from 'openai';
import { keepBusy, timed } from './figures.js';

const RESULT = randomBytes(1024).toString('hex');

const model = new OpenAI({ baseURL: process.env.MODEL_URL, apiKey: 'none', maxRetries: 0 });

/** A peer's step. They have none that must not be retried, so for `unsafe` theirs is the plain one. */
export async function work(kind) {
  if (kind !== 'model') return RESULT;
  const messages = [{ role: 'user', content: 'Go on.' }];
  let text = '';
  for await (const { choices } of await model.chat.completions.create({ model: 'scripted', messages, stream: true })) {
    text += choices[0]?.delta.content ?? '';
  }
  return text;
}

/** `runMission` resolves, once the mission has ended, with the number of characters that its steps returned. */
export function serveRounds(runMission) {
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ seconds, atOnce, ...shape }) => {
    const until = Date.now() + seconds * 1000;
    let missions = 0;
    async function runOne() {
      const chars = await runMission(shape);
      if (chars !== shape.steps * RESULT.length) throw new Error(`A mission returned ${chars} characters.`);
      missions++;
    }
    const ms = await timed(() => keepBusy(atOnce, () => Date.now() < until, runOne));
    process.send({ stepsPerSecond: (missions * shape.steps * 1000) / ms });
  });
  process.send('ready');
}
