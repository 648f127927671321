// What every contender shares: the work of a step, and how a round is run and timed.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import OpenAI from 'openai';
import { keepBusy, timed } from './figures.js';

const RESULT = randomBytes(1024).toString('hex');

const model = new OpenAI({ baseURL: process.env.MODEL_URL, apiKey: 'none', maxRetries: 0 });

/** The replies that a peer passes text on to, by reader. They are in its memory, so they end with the process. */
const readers = new Map();

/** A peer's step. They have none that must not be retried, so for `unsafe` theirs is the plain one. */
export async function work({ kind, reader }) {
  if (kind !== 'model') return RESULT;
  const messages = [{ role: 'user', content: 'Go on.' }];
  let text = '';
  for await (const { choices } of await model.chat.completions.create({ model: 'scripted', messages, stream: true })) {
    const piece = choices[0]?.delta.content ?? '';
    text += piece;
    readers.get(reader)?.write(`event: text\ndata: ${JSON.stringify({ text: piece })}\n\n`);
  }
  return text;
}

/** A peer's API: a request runs one mission. With a `reader`, the reply has its text as events. */
async function listen(runMission) {
  const server = createServer(async (request, reply) => {
    const shape = await json(request);
    if (shape.reader) readers.set(shape.reader, reply);
    const result = await runMission(shape);
    readers.delete(shape.reader);
    reply.end(`event: ended\ndata: ${JSON.stringify({ result })}\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}` };
}

/** `runMission` resolves, once the mission has ended, with the number of characters that its steps returned. */
export async function serveRounds(runMission, api = undefined) {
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
  process.send(api ?? (await listen(runMission)));
}
