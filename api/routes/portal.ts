import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '../../domain/problem.ts';
import { inPackage } from '../../services/package.ts';
import type { Api } from '../types.ts';

const BUILT = inPackage('dist/portal');

const MEDIA_TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** The portal's files, read when they are asked for. They hold no data, and so need no key. */
export function portalRoutes(app: Api): void {
  const hidden = { schema: { hide: true } };
  for (const path of ['/', '/portal']) app.get(path, hidden, (_request, reply) => reply.redirect('/portal/'));

  app.get<{ Params: { name: string } }>('/portal/assets/:name', hidden, async (request, reply) => {
    const { name } = request.params;
    const file = /^\w[\w.-]{0,100}$/.test(name) && (await read(request, `assets/${name}`));
    if (!file) throw new Problem('not_found', `The portal has no file ${name}.`);
    // Its name holds a hash of its content.
    return send(reply, file, 'public, max-age=31536000, immutable');
  });

  app.get('/portal/*', hidden, async (request, reply) => {
    const page = await read(request, 'index.html');
    if (!page) throw new Problem('not_found', 'The portal has not been built. Run npm run build.');
    return send(reply, page, 'no-cache');
  });
}

interface File {
  bytes: Buffer;
  type: string;
  gzipped: boolean;
}

/** The build leaves a gzipped copy beside each script and style sheet. */
async function read({ headers }: FastifyRequest, path: string): Promise<File | undefined> {
  const type = MEDIA_TYPES[extname(path)];
  if (!type) return undefined;
  const gzipped = /\.(js|css)$/.test(path) && /\bgzip\b(?!;q=0(?![.\d]))/.test(String(headers['accept-encoding']));
  try {
    return { bytes: await readFile(join(BUILT, gzipped ? `${path}.gz` : path)), type, gzipped };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

function send(reply: FastifyReply, { bytes, type, gzipped }: File, caching: string): FastifyReply {
  if (gzipped) reply.header('content-encoding', 'gzip');
  return reply.type(type).header('cache-control', caching).header('vary', 'accept-encoding').send(bytes);
}
