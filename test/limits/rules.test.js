import { defineTool, z } from 'godwit';
import { describe, expect, test } from 'vitest';
import { accountsOf, periodOf } from '../../domain/limits/cap.ts';
import { dispatch } from '../../domain/limits/dispatch.ts';
import { Limit, poolsOf } from '../../domain/limits/limit.ts';
import { rowsOf } from '../../portal/rules/waterfall.ts';
import { parseConfig } from '../../runtime/config/load.ts';

const capsOf = (...caps) => parseConfig({ caps: caps.map((cap) => ({ costUsd: 1, per: 'day', ...cap })) }, {}).caps;

test.for([
  ['5/s', 5, 1000],
  ['100/10s', 100, 10_000],
  ['1/200ms', 1, 200],
  ['10000/d', 10_000, 86_400_000],
])('the rate %s is read', ([rate, size, windowMs]) => {
  expect(poolsOf('tool:x', Limit.parse({ rate }))).toMatchObject([{ size, windowMs }]);
});

test.for([{}, { rate: 5 }, { rate: '0/s' }, { rate: '5/week' }, { rate: '5/0s' }, { concurrency: 0 }, { burst: 2 }])(
  'the limit %j is refused',
  (limit) => {
    expect(() => defineTool({ name: 'x', description: '', input: z.any(), limit, run() {} })).toThrow(/limit/);
  },
);

describe('free places', () => {
  const server = { name: 'server', size: 2 };
  const queues = new Map([
    ['slow', [{ name: 'slow', size: 1 }, server]],
    ['quick', [server]],
  ]);
  const tickets = [
    { step: 'paused', moot: true },
    { step: 'lost', overdue: true, missed: 5 },
    { step: 'behind', queue: 'slow' },
    { step: 'parked', state: 'parked' },
    { step: 'next' },
    { step: 'last' },
  ].map((ticket) => ({ queue: 'quick', state: 'waiting', ...ticket }));

  function planAt(turnover, maxWaiting = 100, callMs = undefined) {
    const use = new Map(Object.entries({ slow: { held: 1, turnover: 0 }, server: { held: 1, turnover, callMs } }));
    const plan = Object.entries(dispatch(tickets, queues, use, maxWaiting));
    return Object.fromEntries(plan.map(([part, some]) => [part, some.map(({ step }) => step).join(' ')]));
  }

  test('are kept for the oldest ticket while it is woken, and a full queue holds up no other', () => {
    expect(planAt(0)).toEqual({ admitted: '', near: 'parked', dropped: 'paused lost' });
  });

  test('do not stand idle behind a slow wake, if calls are short', () => {
    expect(planAt(0, 100, 20)).toMatchObject({ admitted: 'next', near: 'parked next last' });
    expect(planAt(0, 100, 60_000)).toMatchObject({ admitted: '', near: 'parked' });
  });

  test('go to the next ticket in a fast queue, whose near calls stay up to a number', () => {
    expect(planAt(40)).toMatchObject({ admitted: 'next', near: 'parked next last' });
    expect(planAt(40, 2)).toMatchObject({ admitted: 'next', near: 'parked next' });
  });
});

test("a cap's period follows its zone, through a change of the clock", () => {
  const [day, month] = capsOf({ by: 'tenant', zone: 'Europe/Berlin' }, { by: 'tenant', per: 'month' });
  const now = Date.parse('2030-03-30T23:30:00Z');
  expect(periodOf(day, now)).toEqual({ period: '2030-03-31', endsAt: '2030-03-31T22:00:00.000Z' });
  expect(periodOf(month, now)).toEqual({ period: '2030-03', endsAt: '2030-04-01T00:00:00.000Z' });
});

test('a call counts under each cap, with or without the label, and a cap on one value replaces the general one', () => {
  const caps = capsOf({ by: 'agent' }, { by: 'agent', only: 'boss' }, { by: 'label:constructor' }, { by: 'requester' });
  const accounts = accountsOf(caps, { tenant: 't', requester: 'ana', agents: ['helper', 'boss'], labels: {} }, 0);
  expect(accounts.map(({ cap, value }) => `${cap.name} ${value}`)).toEqual([
    'agent-day helper',
    'agent-boss-day boss',
    'label-constructor-day ',
    'requester-day ana',
  ]);
});

test.for([
  ['caps.0.by', { by: 'team' }],
  ['caps.0.zone', { by: 'agent', zone: 'Mars' }],
  ['caps.0.name', { by: 'requester', only: 'ana@example.com' }],
  ['caps.1.name', { by: 'agent' }, { by: 'agent' }],
])('a wrong %s is refused by name', ([field, ...caps]) => {
  expect(() => capsOf(...caps)).toThrow(field);
});

test('the timeline has the time that a call was queued, and the call that still is', () => {
  const at = (seconds) => new Date(seconds * 1000).toISOString();
  const queued = { for: 'tool:sync', since: at(1) };
  const made = { kind: 'tool', seq: 2, step: 'a', name: 'sync', queued, startedAt: at(5), at: at(6) };
  expect(rowsOf([made], String, [], [{ step: 'b', for: 'model:default', since: at(2) }])).toMatchObject([
    { start: 1000, queues: [{ start: 1000, end: 5000 }], bars: [{ start: 5000, end: 6000 }] },
    { lane: 'model', queues: [{ start: 2000 }], bars: [] },
  ]);
});
