import { find } from './records.ts';
import type { Books, Routes } from './server.ts';

const HOUR_MS = 3_600_000;

const SERVICES = [
  { id: 'dispatch', name: 'Dispatch', owner: 'Mei Tanabe' },
  { id: 'billing', name: 'Billing', owner: 'Anika Deshmukh' },
  { id: 'tracking', name: 'Tracking', owner: 'Tomás Quiroga' },
];

function describe({ records: { restarts = [] }, now }: Books, id: string) {
  const recent = restarts.filter(({ service, at }) => service === id && Date.parse(at) > now.getTime() - HOUR_MS);
  return { ...find(SERVICES, 'service', id), restartsInLastHour: recent.length };
}

export const serviceRoutes: Routes = {
  'GET /services/:id': (books, { id }) => describe(books, id),

  'POST /services/:id/restart': (books, { id }) => {
    books.records.restarts = [...(books.records.restarts ?? []), { service: id, at: books.now.toISOString() }];
    return describe(books, id);
  },
};
