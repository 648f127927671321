// A stand-in for a company's case, payroll, budget, account and deployment systems. It knows nothing of Godwit, and has
// no login.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import Fastify from 'fastify';
import { z } from 'zod';
import { accountRoutes } from './accounts.ts';
import { budgetRoutes } from './budget.ts';
import { caseRoutes, enforceDeadlines } from './cases.ts';
import { erpRoutes } from './erp.ts';
import { leavePage } from './page.ts';
import { payrollRoutes } from './payroll.ts';
import { find, firstRecords, type Records, Refusal } from './records.ts';
import { serviceRoutes } from './services.ts';

export interface Books {
  records: Records;
  now: Date;
}

export type Routes = Record<string, (books: Books, request: { id: string; body: unknown }) => unknown>;

export interface OfficeOptions {
  /** Where the records are kept. Without it they last as long as the process. */
  file?: string;
  port?: number;
  now?: () => Date;
}

const Watch = z.object({ revision: z.number(), url: z.url({ protocol: /^https?$/ }) });

export async function startOffice({ file, port = 0, now = () => new Date() }: OfficeOptions = {}) {
  let saved = file && existsSync(file) ? readFileSync(file, 'utf8') : JSON.stringify(firstRecords());
  /** Watches by callback URL. They are not saved, so a watcher must also poll now and then. */
  const watches = new Map<string, { id: string; revision: number }>();

  /** Works on a copy, so that a refusal changes nothing, and a change is saved atomically with its idempotency key. */
  function transact<Reply>(work: (books: Books) => Reply): Reply {
    const books: Books = { records: JSON.parse(saved), now: now() };
    enforceDeadlines(books);
    const reply = work(books);
    const changed = JSON.stringify(books.records);
    if (file && changed !== saved) {
      writeFileSync(`${file}.new`, changed, { flush: true });
      renameSync(`${file}.new`, file);
    }
    saved = changed;
    tellWatchers(books.records);
    return reply;
  }

  function tellWatchers({ cases }: Records): void {
    for (const [url, { id, revision }] of watches) {
      if (find(cases, 'case', id).revision === revision) continue;
      watches.delete(url);
      const body = JSON.stringify({ result: { id } });
      fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body }).catch(() => {});
    }
  }

  const watchRoutes: Routes = {
    'POST /cases/:id/watch': ({ records }, { id, body }) => {
      const { url, revision } = Watch.parse(body);
      watches.set(url, { id: find(records.cases, 'case', id).id, revision });
      return {};
    },
  };

  const app = Fastify({ forceCloseConnections: true });
  app.setErrorHandler((error: Error & { statusCode?: number }, _request, reply) =>
    error instanceof z.ZodError
      ? reply.code(422).send({ message: z.prettifyError(error) })
      : reply.code(error.statusCode ?? 500).send({ message: error.message }),
  );
  for (const [route, handle] of Object.entries({
    ...caseRoutes,
    ...payrollRoutes,
    ...budgetRoutes,
    ...serviceRoutes,
    ...accountRoutes(),
    ...watchRoutes,
  })) {
    const [method = '', url = ''] = route.split(' ');
    app.route<{ Params: { id: string }; Headers: { 'idempotency-key'?: string } }>({
      method,
      url,
      handler: async ({ url, headers, params: { id }, body }) =>
        transact((books) => {
          const key = method === 'POST' ? headers['idempotency-key'] : undefined;
          return once(books.records, key, JSON.stringify([url, body]), () => handle(books, { id, body }));
        }),
    });
  }
  erpRoutes(app, transact);
  app.get('/', (_request, reply) => reply.type('text/html').send(transact(({ records }) => leavePage(records))));
  return { url: await app.listen({ host: '127.0.0.1', port }), stop: async () => void (await app.close()) };
}

/** A repeated idempotency key gets the first reply, and changes nothing. */
function once({ replies }: Records, key: string | undefined, request: string, handle: () => unknown): unknown {
  if (key === undefined) return handle();
  const name = JSON.stringify(key);
  replies[name] ??= { request, reply: handle() };
  if (replies[name].request !== request) throw new Refusal(422, 'That idempotency key was used for another request.');
  return replies[name].reply;
}
