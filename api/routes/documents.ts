import { z } from 'zod';
import {
  Document,
  DocumentDetails,
  DocumentId,
  DocumentSummary,
  SearchHit,
  SearchQuery,
} from '../../domain/document.ts';
import { type Caller, requireRole } from '../../domain/identity.ts';
import { PageQuery, pageOf } from '../../domain/page.ts';
import { fieldErrors, Problem } from '../../domain/problem.ts';
import { type Documents, MAX_DOCUMENT_BYTES } from '../../services/docsvc/index.ts';
import type { Api } from '../types.ts';

const tags = ['documents'];
const params = z.object({ '*': z.string().describe("The document's id: a relative path. Slashes may be escaped.") });

const SearchParameters = z.object({
  q: SearchQuery.shape.query,
  limit: z.coerce.number().pipe(SearchQuery.shape.limit.unwrap()).default(10),
  perDocument: z.coerce.number().pipe(SearchQuery.shape.perDocument.unwrap()).default(1),
});

// Strict, because a misspelt `readers` would publish the document to everyone.
const UploadParameters = z.strictObject({
  ...DocumentDetails.shape,
  readers: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .describe('user:ID or role:NAME, repeated or with commas. Empty for everyone; left out, unchanged.'),
});

export function documentRoutes(app: Api, { documents }: { documents: Documents }): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  app.get(
    '/documents',
    { schema: { tags, summary: 'List documents', querystring: PageQuery, response: { 200: pageOf(DocumentSummary) } } },
    ({ caller, query }) => documents.list(caller, query),
  );

  app.get(
    '/documents/search',
    {
      schema: {
        tags,
        summary: 'Search documents',
        querystring: SearchParameters,
        response: { 200: pageOf(SearchHit) },
      },
    },
    async ({ caller, query: { q, ...limits } }) => ({
      items: await documents.search(caller, { query: q, ...limits }),
      nextCursor: null,
    }),
  );

  app.get(
    '/documents/*',
    { schema: { tags, summary: 'Get a document with its text', params, response: { 200: Document } } },
    async (request) => {
      const id = idOf(request);
      return (await documents.get(request.caller, id)) ?? notFound(id);
    },
  );

  app.put(
    '/documents/*',
    {
      preParsing: requireWriter,
      bodyLimit: MAX_DOCUMENT_BYTES,
      schema: {
        tags,
        summary: 'Add or replace a document',
        description: "The body is the file's bytes, as text/markdown or text/plain. It is searchable on return.",
        params,
        querystring: UploadParameters,
        response: { 200: DocumentSummary },
      },
    },
    (request) => {
      const { caller, body, headers, query } = request;
      return documents.put(caller.tenant, {
        ...query,
        id: idOf(request),
        readers: query.readers === undefined ? undefined : splitList(query.readers),
        bytes: body instanceof Uint8Array ? body : new Uint8Array(),
        contentType: headers['content-type'],
      });
    },
  );

  app.delete(
    '/documents/*',
    { preParsing: requireWriter, schema: { tags, summary: 'Remove a document', params } },
    async (request, reply) => {
      const id = idOf(request);
      if (!(await documents.remove(request.caller.tenant, id))) notFound(id);
      return reply.code(204).send();
    },
  );
}

async function requireWriter({ caller }: { caller: Caller }): Promise<void> {
  requireRole(caller, 'admin', 'operator');
}

function idOf(request: { params: z.infer<typeof params> }): string {
  const id = DocumentId.safeParse(request.params['*']);
  if (!id.success) throw Problem.invalid(fieldErrors(id.error, 'id'));
  return id.data;
}

function splitList(values: string | string[]): string[] {
  return [values]
    .flat()
    .flatMap((value) => value.trim().split(/\s*,\s*(?=(?:user|role):)/))
    .filter(Boolean);
}

function notFound(id: string): never {
  throw new Problem('not_found', `There is no document "${id}".`);
}
