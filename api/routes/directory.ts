import { z } from 'zod';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { Name } from '../../domain/base/text.ts';
import { actorOf, type Caller, requireRole } from '../../domain/identity/identity.ts';
import {
  Entity,
  EntityKind,
  FileColumns,
  Graph,
  GraphOptions,
  ImportResult,
  Matching,
  SearchText,
} from '../../domain/knowledge/directory.ts';
import { readColumnsSafely } from '../../services/intsvc/headings.ts';
import type { Directory } from '../../services/intsvc/index.ts';
import { operationsUnder } from '../openapi.ts';
import type { Api } from '../types.ts';

const MAX_IMPORT_BYTES = 16 * 1024 * 1024;

const operation = operationsUnder('Directory');
const params = z.object({ id: Name });

const repeated = (text: z.ZodString) => z.union([z.array(text), text]).optional();
const ImportQuery = z.strictObject({
  kind: EntityKind.optional().describe('By default, what the name of each sheet says, else person.'),
  sheet: repeated(z.string()).describe('Read only these sheets, or these lists of a JSON or YAML file.'),
  map: repeated(z.string().regex(/=/, 'must be FIELD=HEADING')).describe('FIELD=HEADING: the column of a field.'),
  replace: z.stringbool().default(false).describe("Deactivate the entities of the file's kinds that it omits."),
  dryRun: z.stringbool().default(false),
});

const FILE_BODY = {
  consumes: ['text/csv', 'application/json', 'application/yaml', 'application/octet-stream'],
  body: z.unknown().meta({ type: 'string', format: 'binary' }),
};

function fileIn(body: unknown, headers: { 'content-type'?: string }) {
  return { bytes: body instanceof Uint8Array ? body : new Uint8Array(), contentType: headers['content-type'] };
}

export function directoryRoutes(app: Api, { directory }: { directory: Directory }): void {
  // Clients label CSV as anything from a form to a workbook, so the bytes alone say what a file is.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes));

  const adminUpload = {
    bodyLimit: MAX_IMPORT_BYTES,
    // An import grants roles. Checking before the body is read also spares reading a stranger's upload.
    preParsing: async ({ caller }: { caller: Caller }) => requireRole(caller, 'admin'),
  };

  app.post(
    '/directory/columns',
    {
      ...adminUpload,
      ...operation('readColumns', "List a file's sheets and headings, to map them for an import", {
        description: 'The body is the file. Nothing is stored. Needs the role admin.',
        ...FILE_BODY,
        response: { 200: FileColumns },
      }),
    },
    ({ body, headers }) => readColumnsSafely(fileIn(body, headers)),
  );

  app.post(
    '/directory/import',
    {
      ...adminUpload,
      ...operation(
        'importDirectory',
        'Import people, teams, sites, services or runbooks from CSV, XLSX, JSON or YAML',
        {
          description: 'The body is the file. Every row is stored, or none. Needs the role admin.',
          querystring: ImportQuery,
          ...FILE_BODY,
          response: { 200: ImportResult },
        },
      ),
    },
    async ({ caller, query: { sheet = [], map = [], ...options }, body, headers }) => {
      const columns = Object.fromEntries([map].flat().map((pair) => pair.split(/=(.*)/s)));
      const file = fileIn(body, headers);
      const result = await directory.import(
        caller.tenant,
        { ...options, ...file, columns, sheets: [sheet].flat() },
        actorOf(caller),
      );
      if (result.deactivated.some(({ kind, id }) => kind === 'person' && id === caller.subject)) {
        result.warnings.unshift('This file deactivates you, so that your keys and sessions stop working.');
      }
      return result;
    },
  );

  app.get(
    '/directory/search',
    operation('searchDirectory', 'Search the directory, or list it', {
      querystring: PageQuery.extend({ q: SearchText.optional(), kind: EntityKind.optional() }),
      response: { 200: pageOf(Entity).extend(Matching.shape) },
    }),
    ({ caller, query: { q, ...options } }) => directory.search(caller.tenant, { query: q, ...options }),
  );

  app.get(
    '/directory/:id',
    operation('getEntity', 'Get a person, team, site, service or runbook', {
      params,
      querystring: GraphOptions.pick({ kind: true }),
      response: { 200: Entity },
    }),
    ({ caller, params, query }) => directory.get(caller.tenant, params.id, query.kind),
  );

  app.delete(
    '/directory/:id',
    operation('removeEntity', 'Remove an entity with its links', {
      params,
      querystring: GraphOptions.pick({ kind: true }),
    }),
    async ({ caller, params, query }, reply) => {
      requireRole(caller, 'admin');
      const { kind, id } = await directory.get(caller.tenant, params.id, query.kind);
      if ((await directory.remove(caller.tenant, [{ kind, id }], actorOf(caller))) === 0) {
        throw new Problem('conflict', `The ${kind} "${id}" exists because other rows name it. Change those rows.`);
      }
      return reply.code(204).send();
    },
  );

  app.get(
    '/directory/:id/graph',
    operation('getEntityGraph', 'Read what an entity is linked to', {
      params,
      querystring: GraphOptions,
      response: { 200: Graph },
    }),
    ({ caller, params, query }) => directory.graph(caller.tenant, params.id, query),
  );
}
