import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Case, CaseFilter, CaseRequest, SavedCase } from '../../domain/evaluation/case.ts';
import { redacted } from '../../domain/evaluation/content.ts';
import { caseOf, getCase, listCases, removeCase, saveCase } from '../../services/evaluations/cases.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Evaluations');

export function caseRoutes(app: Api, { db, redactions }: Services): void {
  function whole(path: string, operationId: string, summary: string, read: typeof caseOf) {
    const querystring = z.object({ redact: z.stringbool().optional().describe('mask what `policy.redact` matches') });
    app.get(
      path,
      operation(operationId, summary, { params: IdParams, querystring, response: { 200: Case } }),
      async ({ caller, params, query }) => {
        const found = await read(db, caller, params.id);
        return query.redact ? redacted(found, redactions) : found;
      },
    );
  }
  whole('/missions/:id/case', 'getMissionCase', 'Get an ended mission as a case', caseOf);
  whole('/cases/:id', 'getCase', 'Get a saved case, with its steps', getCase);

  app.post(
    '/cases',
    operation('saveCase', 'Save an ended mission as a case', {
      description: 'Saving it to the same set again replaces its name and expectations.',
      body: CaseRequest,
      response: { 200: SavedCase },
    }),
    ({ caller, body }) => saveCase(db, caller, body),
  );

  app.get(
    '/cases',
    operation('listCases', 'List saved cases, newest first', {
      querystring: CaseFilter.extend(PageQuery.shape),
      response: { 200: pageOf(SavedCase) },
    }),
    ({ caller, query }) => listCases(db, caller, query),
  );

  app.delete(
    '/cases/:id',
    operation('removeCase', 'Remove a saved case. Its mission stays', {
      params: IdParams,
      response: { 204: z.undefined() },
    }),
    async ({ caller, params }, reply) => {
      await removeCase(db, caller, params.id);
      return reply.code(204).send();
    },
  );
}
