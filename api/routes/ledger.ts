import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { ListedFact } from '../../domain/mission/fact.ts';
import { CallInFlight, hasEnded } from '../../domain/mission/mission.ts';
import { listFacts } from '../../services/missions/facts.ts';
import { callsInFlight } from '../../services/store/deployment/pulses.ts';
import { type EntryFilter, readPage } from '../../services/store/ledger/read.ts';
import { getMissionRow } from '../../services/store/queries/missions.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams, Seq } from '../types.ts';

const operation = operationsUnder('Missions');
const Entry = z.looseObject({ seq: z.number(), kind: z.string(), at: z.string() }).meta({ id: 'Entry' });

export function ledgerRoutes(app: Api, { db }: Services): void {
  function list(path: string, operationId: string, summary: string, filter: EntryFilter = {}) {
    const querystring = PageQuery.extend({ cursor: Seq.optional() });
    app.get(
      `/missions/:id/${path}`,
      operation(operationId, summary, {
        params: IdParams,
        querystring,
        response: { 200: pageOf(Entry) },
      }),
      async ({ caller, params: { id }, query: { cursor, limit } }) => {
        await getMissionRow(db, caller, id);
        const { entries, more } = await readPage(db, id, { ...filter, after: cursor }, limit);
        return { items: entries.map((entry) => ({ ...entry })), nextCursor: more ? String(entries.at(-1)?.seq) : null };
      },
    );
  }

  app.get(
    '/missions/:id/facts',
    operation('listFacts', "List a mission's facts as they now stand", {
      params: IdParams,
      querystring: z.object({ cursor: Seq.optional() }),
      response: { 200: pageOf(ListedFact) },
    }),
    ({ caller, params, query }) => listFacts(db, caller, params.id, query.cursor),
  );
  app.get(
    '/missions/:id/calls',
    operation('listCalls', "List a mission's tool calls in flight", {
      description: 'Workers report them each second, so a quick call never appears.',
      params: IdParams,
      response: { 200: pageOf(CallInFlight) },
    }),
    async ({ caller, params: { id } }) => {
      const { status } = await getMissionRow(db, caller, id);
      return { items: hasEnded(status) ? [] : await callsInFlight(db, id), nextCursor: null };
    },
  );
  list('ledger', 'listEntries', "List a mission's entries, oldest first");
  list('checkpoints', 'listCheckpoints', "List a mission's checkpoints and the summaries of its waits, oldest first", {
    checkpoints: true,
  });
}
