import { z } from 'zod';
import { Entity, EntityKind, Graph, GraphOptions, ImportResult, SearchText } from '../../domain/directory.ts';
import { requireRole } from '../../domain/identity.ts';
import { PageQuery, pageOf } from '../../domain/page.ts';
import { Problem } from '../../domain/problem.ts';
import { Name } from '../../domain/text.ts';
import type { Directory } from '../../services/intsvc/index.ts';
import type { Api } from '../types.ts';

const MAX_IMPORT_BYTES = 16 * 1024 * 1024;

const tags = ['directory'];
const params = z.object({ id: Name });

export function directoryRoutes(app: Api, { directory }: { directory: Directory }): void {
  // Clients label CSV as anything from a form to a workbook, so the bytes alone say what a file is.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes));

  app.post(
    '/directory/import',
    {
      bodyLimit: MAX_IMPORT_BYTES,
      // An import grants roles. Checking before the body is read also spares reading a stranger's upload.
      preParsing: async (request) => requireRole(request.caller, 'admin'),
      schema: {
        tags,
        summary: 'Import people, teams, sites or services from CSV',
        description: 'The body is the file. Every row is stored, or none. Needs the role admin.',
        consumes: ['text/csv'],
        querystring: z.strictObject({ kind: EntityKind.default('person'), dryRun: z.stringbool().default(false) }),
        body: z.unknown().meta({ type: 'string', format: 'binary' }),
        response: { 200: ImportResult },
      },
    },
    ({ caller, query, body, headers }) => {
      const bytes = body instanceof Uint8Array ? body : new Uint8Array();
      return directory.import(caller.tenant, { ...query, bytes, contentType: headers['content-type'] });
    },
  );

  app.get(
    '/directory/search',
    {
      schema: {
        tags,
        summary: 'Search the directory, or list it',
        querystring: PageQuery.extend({ q: SearchText.optional(), kind: EntityKind.optional() }),
        response: { 200: pageOf(Entity) },
      },
    },
    ({ caller, query: { q, ...options } }) => directory.search(caller.tenant, { query: q, ...options }),
  );

  app.get(
    '/directory/:id',
    {
      schema: {
        tags,
        summary: 'Get a person, team, site or service',
        params,
        querystring: GraphOptions.pick({ kind: true }),
        response: { 200: Entity },
      },
    },
    ({ caller, params, query }) => directory.get(caller.tenant, params.id, query.kind),
  );

  app.delete(
    '/directory/:id',
    {
      schema: {
        tags,
        summary: 'Remove an entity with its links',
        params,
        querystring: GraphOptions.pick({ kind: true }),
      },
    },
    async ({ caller, params, query }, reply) => {
      requireRole(caller, 'admin');
      const { kind, id } = await directory.get(caller.tenant, params.id, query.kind);
      if ((await directory.remove(caller.tenant, [{ kind, id }])) === 0) {
        throw new Problem('conflict', `The ${kind} "${id}" exists because other rows name it. Change those rows.`);
      }
      return reply.code(204).send();
    },
  );

  app.get(
    '/directory/:id/graph',
    {
      schema: {
        tags,
        summary: 'Read what an entity is linked to',
        params,
        querystring: GraphOptions,
        response: { 200: Graph },
      },
    },
    ({ caller, params, query }) => directory.graph(caller.tenant, params.id, query),
  );
}
