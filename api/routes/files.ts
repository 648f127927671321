import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { toMs } from '../../domain/base/duration.ts';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { FileName, FileRef } from '../../domain/files/file.ts';
import { servedType, UNKNOWN_TYPE } from '../../domain/files/media-type.ts';
import { getFile, listFiles } from '../../services/store/attachments/access.ts';
import { CHUNK_BYTES, type Query, readChunks, writeFile } from '../../services/store/attachments/content.ts';
import { getMissionRow } from '../../services/store/queries/missions.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import { type Api, IdParams } from '../types.ts';

const operation = operationsUnder('Files');

/** Well over the time in which a request must arrive. */
const UPLOAD_MS = toMs('15m');
const BYTES = { description: 'The bytes', content: { '*/*': { schema: z.unknown() } } };

export function fileRoutes(app: Api, { db, files, outgoing }: Services): void {
  const query: Query = (run) => run(db);
  // The body stays in its socket, for the handler to stream.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _body, done) => done(null));

  app.post(
    '/files',
    {
      config: { heldBytes: 2 * CHUNK_BYTES },
      ...operation('putFile', 'Upload a file', {
        description: "The body is the file's bytes, with their Content-Type. It expires unless a mission names it.",
        querystring: z.object({ name: FileName }),
        response: { 201: FileRef },
      }),
    },
    async ({ caller: { tenant, subject }, query: { name }, headers, raw }, reply) => {
      const { 'content-type': type = UNKNOWN_TYPE, 'content-length': length, 'content-encoding': encoding } = headers;
      if (/^multipart\/form-data/i.test(type) || (encoding && encoding !== 'identity')) {
        throw new Problem('unsupported_media_type', "Send the file's own bytes as the body, with no form or encoding.");
      }
      const expectedBytes = length === undefined ? undefined : Number(length);
      // Destroying the request would cut the connection before a refusal could be sent.
      const content = raw.iterator({ destroyOnReturn: false });
      const upload = { name, type, content, expectedBytes, withinMs: UPLOAD_MS };
      try {
        return reply.code(201).send(await writeFile(query, files, { tenant, uploader: subject }, upload));
      } catch (error) {
        raw.resume();
        throw raw.errored ? new Problem('bad_request', 'The connection closed before the whole file came.') : error;
      }
    },
  );

  app.get(
    '/files/:id',
    operation('getFile', 'Download a file', { params: IdParams, response: { 200: BYTES } }),
    async ({ caller, params, method }, reply) => {
      const file = await getFile(db, caller, params.id);
      async function* slices() {
        for await (const chunk of readChunks(query, file)) yield* outgoing.send(reply, chunk);
      }
      return asDownload(reply, file).send(Readable.from(method === 'HEAD' ? [] : slices(), { highWaterMark: 1 }));
    },
  );

  app.get(
    '/missions/:id/files',
    operation('listFiles', 'List the files that a mission names, newest first', {
      params: IdParams,
      querystring: PageQuery,
      response: { 200: pageOf(FileRef) },
    }),
    async ({ caller, params, query: page }) => {
      await getMissionRow(db, caller, params.id);
      return listFiles(db, params.id, page);
    },
  );
}

/** With `nosniff`, which every reply has, any one of the type, the disposition and the policy keeps a file from running. */
function asDownload(reply: FastifyReply, { name, type, size }: FileRef): FastifyReply {
  const plain = name.replace(/[^\w .()+,@-]/g, '_');
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
  return reply.headers({
    'content-type': servedType(type),
    'content-length': size,
    'content-disposition': `attachment; filename="${plain}"; filename*=UTF-8''${encoded}`,
    'content-security-policy': "sandbox; default-src 'none'; frame-ancestors 'none'",
  });
}
