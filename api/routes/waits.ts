import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { Name } from '../../domain/base/text.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { RoleWarnings } from '../../domain/identity/role.ts';
import { DecisionRequest, EarlierApproval, Reassignment, Wait, WaitFilter } from '../../domain/waits/wait.ts';
import { providedRoles, warnOfRoles } from '../../services/identity/roles.ts';
import { decideWait, reassignWait, sendEvent } from '../../services/missions/decisions.ts';
import { listEarlierApprovals } from '../../services/store/queries/earlier-approvals.ts';
import { getWait, listWaits, readVerdict } from '../../services/store/queries/waits.ts';
import { withBars } from '../../services/waits/bars.ts';
import { withRights } from '../../services/waits/rights.ts';
import { commit, IdempotencyHeaders, releaseKey } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const VERDICT_MS = 10_000;

const operation = operationsUnder('Waits');

export function waitRoutes(app: Api, services: Services): void {
  const { db, heads } = services;
  const provided = providedRoles(services.auth.oidc);

  async function show(caller: Caller, id: string): Promise<Wait> {
    const wait = await withBars(db, await getWait(db, caller, id));
    return (await withRights(db, caller, [wait], provided))[0] ?? wait;
  }

  /** Gives a worker time to check the edit at `seq`, and returns the errors if it refuses it. */
  async function errorsIn(id: string, { missionId, seq }: { missionId: string; seq: number }) {
    for (const until = Date.now() + VERDICT_MS; ; ) {
      const { head, verdict } = await readVerdict(db, missionId, id, seq);
      if (verdict?.kind === 'wait.refused') return verdict.errors;
      if (verdict || Date.now() >= until || services.closing.aborted || head === undefined) return undefined;
      await heads.until(missionId, (now) => now.head > head, until - Date.now(), services.closing);
    }
  }

  app.get(
    '/waits',
    operation('listWaits', 'List waits, newest or most urgent first', {
      querystring: WaitFilter.extend(PageQuery.shape),
      response: { 200: pageOf(Wait) },
    }),
    async ({ caller, query }) => {
      const { items, nextCursor } = await listWaits(db, caller, query);
      return { items: await withRights(db, caller, items, provided), nextCursor };
    },
  );

  app.get(
    '/waits/:id',
    operation('getWait', 'Get a wait', { params: IdParams, response: { 200: Wait } }),
    ({ caller, params }) => show(caller, params.id),
  );

  app.get(
    '/waits/:id/earlier',
    operation('listEarlierApprovals', 'List the approvals that came before a wait in its mission', {
      params: IdParams,
      response: { 200: pageOf(EarlierApproval) },
    }),
    async ({ caller, params }) => ({ items: await listEarlierApprovals(db, caller, params.id), nextCursor: null }),
  );

  app.post(
    '/waits/:id/decision',
    operation('decideWait', 'Decide a wait', {
      description: 'The reply to an edit waits up to 10 s for a worker to check it. After that it has `pendingEdit`.',
      params: IdParams,
      headers: IdempotencyHeaders,
      body: DecisionRequest,
      response: { 200: Wait },
    }),
    async (request) => {
      const { caller, params, body } = request;
      const edit = await commit(services, request, (tx) => decideWait(tx, caller, params.id, body));
      const errors = edit && (await errorsIn(params.id, edit));
      if (!errors) return show(caller, params.id);
      await releaseKey(services, request);
      throw Problem.invalid(errors);
    },
  );

  app.post(
    '/waits/:id/reassign',
    operation('reassignWait', 'Give an open wait other owners', {
      params: IdParams,
      headers: IdempotencyHeaders,
      body: Reassignment,
      response: { 200: Wait.extend(RoleWarnings.shape) },
    }),
    async (request) => {
      const { caller, params, body } = request;
      await commit(services, request, (tx) => reassignWait(tx, caller, params.id, body));
      return {
        ...(await show(caller, params.id)),
        ...(await warnOfRoles(services, caller.tenant, body.owners)),
      };
    },
  );

  app.post(
    '/missions/:id/events/:name',
    operation('sendEvent', 'Send a mission an outside event', {
      description: 'It answers the oldest wait for an event of this name, or is kept for the next.',
      params: IdParams.extend({ name: Name }),
      headers: IdempotencyHeaders,
      body: z.unknown(),
      response: { 202: z.object({ missionId: z.string(), name: z.string() }) },
    }),
    async (request, reply) => {
      const { caller, params, body } = request;
      await commit(services, request, (tx) => sendEvent(tx, caller, params.id, params.name, body ?? null));
      return reply.code(202).send({ missionId: params.id, name: params.name });
    },
  );
}
