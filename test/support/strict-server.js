import { setTimeout as sleep } from 'node:timers/promises';
import { startWorld } from './world.js';

/**
 * An outside system that answers 429 to a call over its limits: `calls` in any `windowMs`, counted as they arrive, and
 * `atOnce`. A call whose client has died counts until it is answered.
 */
export async function startStrictServer({ calls = Infinity, windowMs = 1000, atOnce = Infinity, takesMs = 10 }) {
  const [arrivals, refusals] = [[], []];
  let running = 0;
  const world = await startWorld(async ({ body }) => {
    const now = performance.now();
    const tooFast = now - (arrivals[arrivals.length - calls] ?? -Infinity) < windowMs;
    if (tooFast || running >= atOnce) {
      refusals.push(`call ${arrivals.length + 1}: ${tooFast ? 'too fast' : 'too many at once'}`);
      return { status: 429 };
    }
    arrivals.push(now);
    running++;
    await sleep(takesMs);
    running--;
    return body;
  });
  return { ...world, arrivals, refusals };
}
