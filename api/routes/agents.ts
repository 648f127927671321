import { pageOf } from '../../domain/base/page.ts';
import { isAmong } from '../../domain/identity/identity.ts';
import { AgentSummary, mayStart, summarize } from '../../domain/mission/manifest.ts';
import { listPublished } from '../../services/store/deployment/manifests.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Agents');

export function agentRoutes(app: Api, { db }: Services): void {
  app.get(
    '/agents',
    operation('listAgents', 'List the agent versions that the caller may start or read', {
      response: { 200: pageOf(AgentSummary) },
    }),
    async ({ caller }) => {
      const items = (await listPublished(db))
        .filter(({ manifest }) => !manifest.specialist)
        .filter(
          ({ manifest }) =>
            mayStart(caller, manifest) || isAmong(caller, ['role:operator', 'role:auditor', ...manifest.access.read]),
        )
        .map(({ manifest, current }) => summarize(caller, manifest, current));
      return { items, nextCursor: null };
    },
  );
}
