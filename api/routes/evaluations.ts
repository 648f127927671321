import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { CaseResult, Evaluation, Summary, Verdict } from '../../domain/evaluation/report.ts';
import {
  addResults,
  getEvaluation,
  listEvaluations,
  listResults,
  putEvaluation,
  removeEvaluation,
} from '../../services/evaluations/reports.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Evaluations');

export function evaluationRoutes(app: Api, { db }: Services): void {
  app.put(
    '/evaluations/:id',
    operation('putEvaluation', "Store the summary of an evaluation's report", {
      description: '`godwit eval` does this. Nothing is run.',
      params: IdParams,
      body: Summary,
      response: { 200: Evaluation },
    }),
    ({ caller, params, body }) => putEvaluation(db, caller, params.id, body),
  );

  const erased = z
    .array(z.number())
    .describe('The places of those that were not stored, since their missions are erased.');
  app.post(
    '/evaluations/:id/results',
    operation('addEvaluationResults', "Store some of an evaluation's results", {
      params: IdParams,
      body: z.strictObject({ results: z.array(CaseResult).max(100) }),
      response: { 200: z.object({ erased }) },
    }),
    ({ caller, params, body }) => addResults(db, caller, params.id, body.results),
  );

  app.get(
    '/evaluations',
    operation('listEvaluations', 'List evaluations, newest first', {
      querystring: PageQuery,
      response: { 200: pageOf(Evaluation) },
    }),
    ({ caller, query }) => listEvaluations(db, caller, query),
  );

  app.get(
    '/evaluations/:id',
    operation('getEvaluation', "Get an evaluation's summary", { params: IdParams, response: { 200: Evaluation } }),
    ({ caller, params }) => getEvaluation(db, caller, params.id),
  );

  app.get(
    '/evaluations/:id/results',
    operation('listEvaluationResults', "List an evaluation's results, worst first", {
      params: IdParams,
      querystring: PageQuery.extend({ verdict: Verdict.optional() }),
      response: { 200: pageOf(CaseResult) },
    }),
    ({ caller, params, query }) => listResults(db, caller, params.id, query),
  );

  app.delete(
    '/evaluations/:id',
    operation('removeEvaluation', "Remove an evaluation's report", {
      params: IdParams,
      response: { 204: z.undefined() },
    }),
    async ({ caller, params }, reply) => {
      await removeEvaluation(db, caller, params.id);
      return reply.code(204).send();
    },
  );
}
