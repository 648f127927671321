import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Slug } from '../../domain/base/text.ts';
import { ControlRequest } from '../../domain/mission/control.ts';
import { SubmittedMission } from '../../domain/mission/mission.ts';
import { Schedule, Tick } from '../../domain/schedules/schedule.ts';
import {
  getSchedule,
  listSchedules,
  listTicks,
  runSchedule,
  setSchedulePaused,
  type Unlinked,
} from '../../services/schedules/controls.ts';
import { scheduleLink } from '../../services/temporal/settings.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { showMission } from '../links.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, orEmpty } from '../types.ts';

const operation = operationsUnder('Schedules');
const params = z.object({ name: Slug });

export function scheduleRoutes(app: Api, services: Services): void {
  const { db, temporal } = services;
  const linked = (schedule: Unlinked) => ({ ...schedule, links: { temporal: scheduleLink(temporal, schedule.name) } });

  app.get(
    '/schedules',
    operation('listSchedules', 'List schedules, with their next and last runs', {
      querystring: PageQuery,
      response: { 200: pageOf(Schedule) },
    }),
    async ({ caller, query }) => {
      const { items, nextCursor } = await listSchedules(db, caller, query);
      return { items: items.map(linked), nextCursor };
    },
  );

  app.get(
    '/schedules/:name',
    operation('getSchedule', 'Get a schedule', { params, response: { 200: Schedule } }),
    async ({ caller, params }) => linked(await getSchedule(db, caller, params.name)),
  );

  app.get(
    '/schedules/:name/ticks',
    operation('listTicks', "List what became of a schedule's ticks, newest first", {
      params,
      querystring: PageQuery,
      response: { 200: pageOf(Tick) },
    }),
    ({ caller, params, query }) => listTicks(db, caller, params.name, query),
  );

  for (const [verb, summary] of [
    ['pause', 'Let a schedule start no more missions'],
    ['resume', 'Let a paused schedule go on, from its next time'],
  ] as const) {
    app.post(
      `/schedules/:name/${verb}`,
      operation(`${verb}Schedule`, summary, {
        params,
        headers: IdempotencyHeaders,
        body: orEmpty(ControlRequest),
        response: { 200: Schedule },
      }),
      async (request) => {
        const { caller, params, body } = request;
        await commit(services, request, (tx) =>
          setSchedulePaused(tx, caller, params.name, verb === 'pause', body.reason),
        );
        return linked(await getSchedule(db, caller, params.name));
      },
    );
  }

  app.post(
    '/schedules/:name/run',
    operation('runSchedule', "Start a schedule's mission now, unless its overlap rule forbids that", {
      params,
      headers: IdempotencyHeaders,
      response: { 202: SubmittedMission },
    }),
    async (request, reply) => {
      const { caller, params } = request;
      const { id, existing } = await commit(services, request, (tx) => runSchedule(tx, caller, params.name));
      reply.code(202).header('location', `/v1/missions/${id}`);
      return { existing, ...(await showMission(services, caller, id)) };
    },
  );
}
