import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Thread } from '../../domain/threads/summary.ts';
import { getThread, listThreads } from '../../services/store/queries/thread-list.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Threads');

export function threadRoutes(app: Api, { db }: Services): void {
  app.get(
    '/threads',
    operation('listThreads', "List the caller's threads, latest activity first", {
      description: 'Those on which the caller has requested a mission, from any channel. Staff too get only their own.',
      querystring: PageQuery,
      response: { 200: pageOf(Thread) },
    }),
    ({ caller, query }) => listThreads(db, caller, query),
  );

  app.get(
    '/threads/:id',
    operation('getThread', "Get one of the caller's threads", { params: IdParams, response: { 200: Thread } }),
    ({ caller, params }) => getThread(db, caller, params.id),
  );
}
