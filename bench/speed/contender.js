// What every contender shares: the work of a step, and how a round is run and timed.
import { randomBytes } from 'node:crypto';
import OpenAI from 'openai';

export const RESULT = randomBytes(1024).toString('hex');
export const PROMPT = 'Go on.';

const model = new OpenAI({ baseURL: process.env.MODEL_URL, apiKey: 'none', maxRetries: 0 });

/** A step's work, by its kind. The peers have no step that must not be retried, so theirs is the plain one. */
export async function work(kind) {
  if (kind !== 'model') return RESULT;
  const messages = [{ role: 'user', content: PROMPT }];
  let text = '';
  for await (const { choices } of await model.chat.completions.create({ model: 'scripted', messages, stream: true })) {
    text += choices[0]?.delta.content ?? '';
  }
  return text;
}

/** `runMission` resolves, once the mission has ended, with the number of characters that its steps returned. */
export function serveRounds(runMission) {
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ missions, atOnce, ...shape }) => {
    let left = missions;
    async function runInTurn() {
      while (left-- > 0) {
        const chars = await runMission(shape);
        if (chars !== shape.steps * RESULT.length) throw new Error(`A mission returned ${chars} characters.`);
      }
    }
    const began = performance.now();
    await Promise.all(Array.from({ length: atOnce }, runInTurn));
    process.send({ stepsPerSecond: (missions * shape.steps * 1000) / (performance.now() - began) });
  });
  process.send('ready');
}
