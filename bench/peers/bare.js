// OpenAI's client and nothing else: it records nothing, and a crash loses everything.
import { serveRounds, work } from '../speed/contender.js';

serveRounds(async (shape) => {
  let chars = 0;
  for (let step = 0; step < shape.steps; step++) chars += (await work(shape)).length;
  return chars;
});
