import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type Batch, type Client, ConnectionError } from '../client/index.ts';
import { note, type OutputOptions, print } from './output.ts';

const POLL_MS = 300;
const PROGRESS_EVERY_MS = 2000;
/** How long the API may be out of reach, as in a rollout. */
const PATIENCE_MS = 60_000;

export function missionCount(count: number): string {
  return `${count.toLocaleString('en')} mission${count === 1 ? '' : 's'}`;
}

export function describeBatch(batch: Batch): string {
  const { id, action, by, reason, status, stoppedBy, failures } = batch;
  return [
    `Batch ${id} is ${status}${stoppedBy ? `, by ${stoppedBy}` : ''}: ${progressOf(batch)}.`,
    `  Action  ${action}, by ${by}: ${reason}`,
    ...failures.map(({ missionId, code, message }) => `  Failed  ${missionId}  ${code}: ${message}`),
  ].join('\n');
}

function progressOf({ matched, done, unchanged, failed, remaining }: Batch): string {
  const others = Object.entries({ unchanged, failed, remaining }).filter(([, count]) => count > 0);
  return [`${done} of ${matched} done`, ...others.map(([name, count]) => `${count} ${name}`)].join(', ');
}

/** Shows progress until the batch ends, and then its failures. The exit code is 1 if there are any, or if it was stopped. */
export async function followBatch(client: Client, id: string, options: OutputOptions): Promise<void> {
  let [said, saidAt, heardAt] = ['', Date.now(), Date.now()];
  for (; ; await sleep(POLL_MS)) {
    const batch = await client.batches.get(id, { failures: 0 }).catch((error) => {
      const lost = error instanceof ConnectionError || (error instanceof ApiError && error.status > 500);
      if (!lost || Date.now() - heardAt > PATIENCE_MS) throw error;
    });
    if (!batch) continue;
    if (batch.status !== 'running') break;
    heardAt = Date.now();
    if (options.json || heardAt - saidAt < PROGRESS_EVERY_MS) continue;
    const progress = progressOf(batch);
    const line = said.startsWith(progress) ? progress + (await whyIdle(client)) : progress;
    if (line !== said) note(line);
    [said, saidAt] = [line, heardAt];
  }
  const batch = await client.batches.get(id);
  print(options, batch, () => describeBatch(batch));
  process.exitCode = batch.failed + batch.remaining > 0 ? 1 : 0;
}

async function whyIdle(client: Client): Promise<string> {
  const workers = await client.workers().catch(() => undefined);
  return workers?.status === 'none' ? '. No worker is running, and the batch waits for one.' : '';
}
