import { z } from 'zod';
import { close, openCase } from './cases.ts';
import { find, type Records, Refusal, type Site } from './records.ts';
import type { Routes } from './server.ts';

const NewTransfer = z.object({ caseId: z.string(), to: z.string(), effective: z.iso.date().endsWith('-01') });

export const payrollRoutes: Routes = {
  'GET /employees/:id': ({ records }, { id }) => find(records.employees, 'employee', id),
  'GET /sites': ({ records }) => records.sites,
  'GET /sites/:id/headcount': ({ records }, { id }) => headcount(records, find(records.sites, 'site', id)),
  'GET /transfers': ({ records }) => records.transfers,

  'POST /sites/:id/headcount': ({ records }, { id, body }) => {
    const change = z.object({ positions: z.int().min(0) }).parse(body);
    return headcount(records, Object.assign(find(records.sites, 'site', id), change));
  },

  'POST /transfers': (books, { body }) => {
    const { records, now } = books;
    const { caseId, to, effective } = NewTransfer.parse(body);
    const its = openCase(books, caseId);
    if (its.kind !== 'transfer') throw new Refusal(409, `Case ${caseId} is not a transfer.`);
    const [employee, site] = [find(records.employees, 'employee', its.employee), find(records.sites, 'site', to)];
    if (now >= cutOffFor(effective)) throw new Refusal(409, `The payroll cut-off for ${effective} has passed.`);
    if (headcount(records, site).open === 0) throw new Refusal(409, `${site.name} has no open position.`);

    const transfer = { caseId, employee: employee.id, from: employee.site, to, effective };
    records.transfers.push(transfer);
    employee.site = to;
    close(books, its, 'completed', `On the payroll of ${site.name} from ${effective}.`);
    return transfer;
  },
};

function headcount({ employees }: Records, { id, positions }: Site) {
  const filled = employees.filter(({ site }) => site === id).length;
  return { positions, filled, open: Math.max(0, positions - filled) };
}

/** The start of the 20th of the month before, in UTC. */
function cutOffFor(effective: string): Date {
  const first = new Date(effective);
  return new Date(Date.UTC(first.getUTCFullYear(), first.getUTCMonth() - 1, 20));
}
