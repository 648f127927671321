import type { z } from 'zod';
import type { Caller } from '../../domain/identity/identity.ts';
import {
  CancelRequest,
  ControlRequest,
  CorrectRequest,
  ForkRequest,
  MigrateRequest,
} from '../../domain/mission/control.ts';
import { LabelRequest } from '../../domain/mission/label.ts';
import { ControlledMission } from '../../domain/mission/mission.ts';
import { cancelMission, setPaused } from '../../services/missions/controls.ts';
import { correctFact } from '../../services/missions/corrections.ts';
import { forkMission } from '../../services/missions/fork.ts';
import { labelMission } from '../../services/missions/label.ts';
import { migrateMission } from '../../services/missions/migrate.ts';
import type { Database } from '../../services/store/db/database.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { showMission } from '../links.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams, orEmpty } from '../types.ts';

const operation = operationsUnder('Controls');

/** Returns a mission's id if the reply should show that one, as after a fork, or false if it changed nothing. */
type Control<Body> = (tx: Database, caller: Caller, id: string, body: Body) => Promise<unknown>;

export function controlRoutes(app: Api, services: Services): void {
  function control<Body>(name: string, summary: string, schema: z.ZodType<Body>, act: Control<Body>) {
    const body: z.ZodType = orEmpty(schema);
    app.post(
      `/missions/:id/${name}`,
      operation(`${name}Mission`, summary, {
        params: IdParams,
        headers: IdempotencyHeaders,
        body,
        response: { 200: ControlledMission },
      }),
      async (request) => {
        const { caller, params } = request;
        const outcome = await commit(services, request, (tx) => act(tx, caller, params.id, request.body as Body));
        const mission = await showMission(services, caller, typeof outcome === 'string' ? outcome : params.id);
        return { unchanged: outcome === false || undefined, ...mission };
      },
    );
  }

  control('pause', 'Start no more steps of a mission or its children', ControlRequest, (tx, caller, id, body) =>
    setPaused(tx, caller, id, 'pause', body),
  );
  control('resume', 'Let a paused mission go on', ControlRequest, (tx, caller, id, body) =>
    setPaused(tx, caller, id, 'resume', body),
  );
  control('cancel', 'Stop a mission and its children, and undo what can be undone', CancelRequest, cancelMission);
  control('correct', 'Change a fact of a planner mission, and redo what rested on it', CorrectRequest, correctFact);
  control('migrate', 'Move a mission to the deployed settings, or to another version', MigrateRequest, migrateMission);
  control('label', 'Add labels to an open mission', LabelRequest, labelMission);
  control('fork', 'Start a new mission that reuses the steps of this one', ForkRequest, forkMission);
}
