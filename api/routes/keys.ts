import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { actorOf, Caller, managedTenant, requireRole } from '../../domain/identity/identity.ts';
import { Key, KeyRequest, NewKey } from '../../domain/identity/key.ts';
import { Role, RoleFilter } from '../../domain/identity/role.ts';
import { listRoles } from '../../services/identity/roles.ts';
import { createKey, listKeys, renewKey, revokeKey } from '../../services/store/auth/keys.ts';
import { commit, IdempotencyHeaders } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Keys');
const TenantQuery = z.object({ tenant: KeyRequest.shape.tenant });

export function keyRoutes(app: Api, services: Services): void {
  const { db, directory } = services;

  app.get('/me', operation('getCaller', 'Get the caller', { response: { 200: Caller } }), async ({ caller }) => caller);

  app.get(
    '/roles',
    operation('listRoles', 'List the roles that someone has', {
      querystring: RoleFilter.extend(PageQuery.shape),
      response: { 200: pageOf(Role) },
    }),
    ({ caller, query }) => listRoles(services, caller.tenant, query),
  );

  app.post(
    '/keys',
    operation('createKey', 'Create a key', {
      description: 'No secret is stored, so a repeat with the same Idempotency-Key gives that key a new one.',
      headers: IdempotencyHeaders,
      body: KeyRequest,
      response: { 201: NewKey },
    }),
    async (request, reply) => {
      const { caller, body } = request;
      const tenant = tenantOfAdmin(caller, body.tenant);
      let created: NewKey | undefined;
      const id = await commit(services, request, async (tx) => {
        created = await createKey(tx, actorOf(caller), { ...body, tenant });
        return created.id;
      });
      const key = created?.id === id ? created : await renewKey(db, actorOf(caller), id);
      return reply.code(201).header('cache-control', 'no-store').send(key);
    },
  );

  app.get(
    '/keys',
    operation('listKeys', 'List keys', {
      querystring: TenantQuery.extend(PageQuery.shape),
      response: { 200: pageOf(Key) },
    }),
    async ({ caller, query }) => {
      const page = await listKeys(db, tenantOfAdmin(caller, query.tenant), query);
      for (const key of page.items) {
        const found = await directory.findPersonOrLeaver(key.tenant, key.subject);
        key.person = found && { id: found.id, name: found.name, roles: found.roles, active: found.active !== false };
      }
      return page;
    },
  );

  app.delete(
    '/keys/:id',
    operation('revokeKey', 'Revoke a key', { params: IdParams, querystring: TenantQuery }),
    async ({ caller, params, query }, reply) => {
      await revokeKey(db, actorOf(caller), tenantOfAdmin(caller, query.tenant), params.id);
      return reply.code(204).send();
    },
  );
}

function tenantOfAdmin(caller: Caller, tenant: string | undefined): string {
  requireRole(caller, 'admin');
  return managedTenant(caller, tenant);
}
