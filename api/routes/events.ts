import { Readable } from 'node:stream';
import { z } from 'zod';
import { hasEnded } from '../../domain/mission.ts';
import { Problem } from '../../domain/problem.ts';
import { readPage } from '../../services/store/ledger.ts';
import { getStanding } from '../../services/store/missions.ts';
import { hangUpSignal } from '../hang-up.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams, Seq } from '../types.ts';

/** Below the idle timeout of common proxies. */
const KEEP_ALIVE_MS = 15_000;

export function eventRoutes(app: Api, services: Services): void {
  app.get(
    '/missions/:id/events',
    {
      schema: {
        tags: ['Missions'],
        summary: "Follow a mission's ledger as server-sent events",
        description:
          'Each entry is an event named for its kind, with its `seq` as id. The stream closes after `ended`, and ' +
          'a request for what follows `ended` gets 204.',
        params: IdParams,
        headers: z.looseObject({ 'last-event-id': Seq.optional() }),
      },
    },
    async ({ caller, params: { id }, headers }, reply) => {
      const after = headers['last-event-id'] ?? 0;
      const { head, status } = await getStanding(services.db, caller, id);
      if (hasEnded(status) && after >= head) return reply.code(204).send();
      if (after > head) throw Problem.invalid([{ field: 'last-event-id', message: `is past the last entry, ${head}` }]);

      const stream = Readable.from(events(services, id, after, hangUpSignal(reply, services.closing)), {
        highWaterMark: 1,
      });
      return reply
        .headers({ 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' })
        .send(stream);
    },
  );
}

async function* events({ db, heads }: Services, id: string, after: number, hungUp: AbortSignal) {
  yield 'retry: 1000\n\n';
  let cursor = after;
  while (!hungUp.aborted) {
    const { entries, more } = await readPage(db, id, { after: cursor });
    if (entries.length === 0) yield ': keep-alive\n\n';
    for (const entry of entries) {
      yield `id: ${entry.seq}\nevent: ${entry.kind}\ndata: ${JSON.stringify(entry)}\n\n`;
      if (entry.kind === 'ended') return;
      cursor = entry.seq;
    }
    if (!more) await heads.moved(id, cursor, KEEP_ALIVE_MS, hungUp);
  }
}
