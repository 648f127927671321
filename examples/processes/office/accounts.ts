import { z } from 'zod';
import { find, Refusal } from './records.ts';
import type { Routes } from './server.ts';

const ACCOUNTS = Array.from({ length: 500 }, (_, index) => ({
  id: `AC-${1001 + index}`,
  balanceCents: ((index * 7919) % 5000) * 100,
}));
/** By how much the bank's balance differs from ours. */
const AT_THE_BANK: Record<string, number> = { 'AC-1042': 12_500, 'AC-1311': -990, 'AC-1488': 40 };
const STATEMENTS_A_SECOND = 50;

const Flag = z.object({ differenceCents: z.int() });

export function accountRoutes(): Routes {
  let askedAt: number[] = [];
  return {
    'GET /accounts': ({ records: { flags = [] } }) => ({ accounts: ACCOUNTS, flags }),

    'GET /accounts/:id/statement': ({ now }, { id }) => {
      askedAt = askedAt.filter((at) => at > now.getTime() - 1000);
      if (askedAt.push(now.getTime()) > STATEMENTS_A_SECOND)
        throw new Refusal(429, `The bank gives ${STATEMENTS_A_SECOND} statements a second.`);
      return { id, balanceCents: find(ACCOUNTS, 'account', id).balanceCents + (AT_THE_BANK[id] ?? 0) };
    },

    'POST /accounts/:id/flags': ({ records, now }, { id, body }) => {
      const flag = { account: find(ACCOUNTS, 'account', id).id, ...Flag.parse(body), at: now.toISOString() };
      records.flags = [...(records.flags ?? []), flag];
      return flag;
    },
  };
}
