import { existsSync } from 'node:fs';
import { join } from 'node:path';
import serveFiles from '@fastify/static';
import { Problem } from '../../domain/base/problem.ts';
import { inPackage } from '../../services/package.ts';
import type { Api } from '../types.ts';

const root = inPackage('dist/portal');

/** The portal's files, read when they are asked for. They hold no data, and so need no key. */
export function portalRoutes(app: Api): void {
  // No validators: they come from a file's size and time, which two releases of a package can share.
  app.register(serveFiles, { root, serve: false, preCompressed: true, etag: false, lastModified: false });
  const hidden = { schema: { hide: true } };
  for (const path of ['/', '/portal']) app.get(path, hidden, (_request, reply) => reply.redirect('/portal/'));

  // An asset's name holds a hash of its content. PDF.js asks for its data by fixed names.
  for (const [folder, caching] of Object.entries({
    assets: { maxAge: '365d', immutable: true },
    pdf: { maxAge: '1h' },
  })) {
    app.get<{ Params: { name: string } }>(`/portal/${folder}/:name`, hidden, ({ params: { name } }, reply) => {
      if (!/^\w[\w.-]{0,100}$/.test(name)) throw new Problem('not_found', `The portal has no file ${name}.`);
      return reply.sendFile(`${folder}/${name}`, caching);
    });
  }

  app.get('/portal/*', hidden, (_request, reply) => {
    if (!existsSync(join(root, 'index.html'))) {
      throw new Problem('not_found', 'The portal has not been built. Run npm run build.');
    }
    return reply.header('cache-control', 'no-cache').sendFile('index.html', { cacheControl: false });
  });
}
