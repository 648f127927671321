import { z } from 'zod';

const TIME = 'must be a date such as 2026-03-01, or a time with its zone such as 2026-03-01T09:00:00Z';

/** One end of a period in a query. A date is its midnight in UTC. */
export const DateOrTime = z.union([z.iso.date(TIME), z.iso.datetime({ offset: true, error: TIME })], TIME);
