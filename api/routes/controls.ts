import { CancelRequest } from '../../domain/control.ts';
import { Mission } from '../../domain/mission.ts';
import { cancelMission } from '../../services/store/controls.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { showMission } from '../links.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

export function controlRoutes(app: Api, services: Services): void {
  app.post(
    '/missions/:id/cancel',
    {
      schema: {
        tags: ['Controls'],
        summary: 'Stop a mission and its children at the next safe point, and undo what can be undone',
        params: IdParams,
        headers: IdempotencyHeaders,
        body: CancelRequest.nullish(),
        response: { 200: Mission },
      },
    },
    async (request) => {
      const { caller, params, body } = request;
      await commit(services, request, (tx) => cancelMission(tx, caller, params.id, body ?? {}));
      return showMission(services, caller, params.id);
    },
  );
}
