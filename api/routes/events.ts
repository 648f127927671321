import { Readable } from 'node:stream';
import { z } from 'zod';
import { Problem } from '../../domain/base/problem.ts';
import { hasEnded } from '../../domain/mission/mission.ts';
import { getMissionRow } from '../../services/store/queries/missions.ts';
import { EVENT_STREAM, KEEP_ALIVE, KEEP_ALIVE_MS } from '../http/event-stream.ts';
import { holdOpen } from '../http/long-requests.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams, Seq } from '../types.ts';
import { EventPages } from './event-pages.ts';
import { followLedger } from './follow-ledger.ts';
import { textMarkOf } from './text-events.ts';

const operation = operationsUnder('Missions');

export function eventRoutes(app: Api, services: Services): void {
  const pages = new EventPages(services.db, (entry) => ({
    bytes: Buffer.from(`id: ${entry.seq}\n${frame(entry)}`),
    mark: textMarkOf(entry),
  }));
  app.get(
    '/missions/:id/events',
    operation('followMission', "Follow a mission's ledger as server-sent events", {
      description:
        'Each entry is an event named for its kind, with its `seq` as id. The stream closes after `ended`, and ' +
        'a request for what follows `ended` gets 204. Model text comes as `text` and `reset` events, without ids.',
      params: IdParams,
      headers: z.looseObject({ 'last-event-id': Seq.optional() }),
    }),
    async ({ caller, params: { id }, headers }, reply) => {
      const after = headers['last-event-id'] ?? 0;
      const row = await getMissionRow(services.db, caller, id);
      const { head, status } = row;
      if (hasEnded(status) && after >= head) return reply.code(204).send();
      if (after > head) throw Problem.invalid([{ field: 'last-event-id', message: `is past the last entry, ${head}` }]);

      const hungUp = holdOpen(services, reply);
      let keepAliveAt = Date.now() + KEEP_ALIVE_MS;
      async function* events() {
        yield 'retry: 1000\n\n';
        yield* followLedger(services, {
          ...{ pages, id, row, after, hungUp },
          render: (event) =>
            services.outgoing.send(reply, event.kind === 'entry' ? event.bytes : Buffer.from(frame(event))),
          *caughtUp() {
            if (Date.now() < keepAliveAt) return;
            keepAliveAt = Date.now() + KEEP_ALIVE_MS;
            yield Buffer.from(KEEP_ALIVE);
          },
        });
      }
      return reply.headers(EVENT_STREAM).send(Readable.from(events(), { highWaterMark: 1 }));
    },
  );
}

function frame(event: { kind: string }): string {
  return `event: ${event.kind}\ndata: ${JSON.stringify(event)}\n\n`;
}
