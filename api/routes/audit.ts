import { Readable } from 'node:stream';
import { CSV_HEADER, toCsvRow } from '../../domain/audit/csv.ts';
import { AuditQuery, AuditRecord } from '../../domain/audit/record.ts';
import { clock } from '../../domain/base/clock.ts';
import { PageQuery, pageOf } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { requireRole } from '../../domain/identity/identity.ts';
import { exportAudit } from '../../services/audit/export.ts';
import { readChanges } from '../../services/store/queries/changes.ts';
import { holdOpen } from '../http/long-requests.ts';
import { operationsUnder } from '../openapi.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const operation = operationsUnder('Audit');

const FORMATS = {
  jsonl: { type: 'application/x-ndjson', header: '', line: (record: AuditRecord) => `${JSON.stringify(record)}\n` },
  csv: { type: 'text/csv; charset=utf-8', header: CSV_HEADER, line: toCsvRow },
};

export function auditRoutes(app: Api, services: Services): void {
  const { db, outgoing } = services;

  app.get(
    '/audit',
    operation('exportAudit', 'Export what was asked, decided, done and changed in a period, oldest first', {
      description: 'An `AuditRecord` a line. If the export cannot be finished, the connection is broken off.',
      querystring: AuditQuery,
    }),
    async ({ caller, query: { from, to, format = 'jsonl' } }, reply) => {
      requireRole(caller, 'auditor', 'admin');
      const [fromMs, toMs] = [from ? Date.parse(from) : 0, to ? Date.parse(to) : Infinity];
      if (toMs <= fromMs) throw Problem.invalid([{ field: 'to', message: 'must be after from' }]);
      const { type, header, line } = FORMATS[format];
      const pieces = exportAudit(db, caller.tenant, fromMs, Math.min(toMs, clock.now() + 1));
      const hungUp = holdOpen(services, reply);
      async function* lines() {
        yield header;
        for await (const records of pieces) {
          // An error breaks the connection, so that a part is never taken for the whole.
          hungUp.throwIfAborted();
          yield* outgoing.send(reply, Buffer.from(records.map(line).join('')));
        }
      }
      const disposition = `attachment; filename="godwit-audit.${format}"`;
      return reply
        .headers({ 'content-type': type, 'content-disposition': disposition, 'cache-control': 'no-store' })
        .send(Readable.from(lines(), { highWaterMark: 1 }));
    },
  );

  app.get(
    '/audit/changes',
    operation('listChanges', 'List the changes that belong to no mission, newest first', {
      querystring: PageQuery,
      response: { 200: pageOf(AuditRecord) },
    }),
    ({ caller, query }) => {
      requireRole(caller, 'auditor', 'admin');
      return readChanges(db, caller.tenant, query);
    },
  );
}
