import { z } from 'zod';
import { PageQuery } from '../../domain/base/page.ts';
import { MissionFilter, MissionPage } from '../../domain/mission/filter.ts';
import { isMoving, Mission, Submission, SubmittedMission } from '../../domain/mission/mission.ts';
import { readTraceparent } from '../../domain/telemetry/traceparent.ts';
import { submitMission } from '../../services/missions/submit.ts';
import { isIndexing } from '../../services/store/queries/mission-terms.ts';
import { getMissionRow, listMissions } from '../../services/store/queries/missions.ts';
import { authenticate } from '../auth/auth.ts';
import { holdOpen } from '../http/long-requests.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { showMission, withLinks } from '../links.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Missions');

export function missionRoutes(app: Api, services: Services): void {
  const { db, heads } = services;

  app.post(
    '/missions',
    operation('submitMission', 'Submit a mission', {
      headers: IdempotencyHeaders,
      body: Submission,
      response: { 202: SubmittedMission },
    }),
    async (request, reply) => {
      const span = readTraceparent(request.headers.traceparent);
      const stored = await commit(services, request, async (tx) => {
        const accepted = await submitMission(tx, request.caller, request.body, { span });
        // A new mission is stored as its bare id, which is what the previous release writes and reads.
        return accepted.existing ? accepted : accepted.id;
      });
      const { id, existing } = typeof stored === 'string' ? { id: stored, existing: undefined } : stored;
      reply.code(202).header('location', `/v1/missions/${id}`);
      return { existing, ...(await showMission(services, request.caller, id)) };
    },
  );

  app.get(
    '/missions',
    operation('listMissions', 'List missions, newest first', {
      querystring: MissionFilter.extend(PageQuery.shape),
      response: { 200: MissionPage },
    }),
    async ({ caller, query }) => {
      const incomplete = (query.q !== undefined && (await isIndexing(db, caller.tenant))) || undefined;
      const { items, nextCursor } = await listMissions(db, caller, query);
      return { items: items.map((mission) => withLinks(services, mission)), nextCursor, incomplete };
    },
  );

  const wait = z.coerce.number().min(0).max(3600).default(0);
  app.get(
    '/missions/:id',
    operation('getMission', 'Get a mission', {
      params: IdParams,
      querystring: z.object({ wait: wait.describe('Seconds to hold the reply while it is queued or running.') }),
      response: { 200: Mission },
    }),
    async ({ caller, params: { id }, query }, reply) => {
      const until = Date.now() + query.wait * 1000;
      let hungUp: AbortSignal | undefined;
      const holding = () => Date.now() < until && !hungUp?.aborted;
      for (;;) {
        const row = holding() && (await getMissionRow(db, caller, id));
        if (row && isMoving(row.status)) {
          hungUp ??= holdOpen(services, reply);
          await heads.until(id, ({ status }) => !isMoving(status), until - Date.now(), hungUp);
        }
        const reader = hungUp?.aborted ? await authenticate(services, reply.request) : caller;
        const mission = await showMission(services, reader, id);
        if (!isMoving(mission.status) || !holding()) return mission;
      }
    },
  );
}
