// The back office's data model and seed data. Kestrel Freight and its people are fictional.
import type { Payment } from './erp.ts';

export interface Site {
  id: string;
  name: string;
  manager: string;
  hrOfficer: string;
  /** Filled plus open positions. */
  positions: number;
}

export type DayKind = 'worked' | 'annual' | 'sick';

export interface Employee {
  id: string;
  name: string;
  site: string;
  manager?: string;
  /** By date. Any other day was worked. */
  days: Record<string, DayKind>;
}

export interface Case {
  id: string;
  kind: 'transfer' | 'leave';
  employee: string;
  status: 'open' | 'completed' | 'declined' | 'withdrawn';
  /** Rises with every change. */
  revision: number;
  notes: { id: number; at: string; text: string; struck?: true }[];
  /** Only on a leave case, whose approval and deadline the back office manages itself. */
  review?: { date: string; shouldBe: DayKind; approver: string; approverName: string; dueAt: string; escalated?: true };
}

export interface Transfer {
  caseId: string;
  employee: string;
  from: string;
  to: string;
  effective: string;
}

export interface Reservation {
  id: string;
  item: string;
  amount: number;
  status: 'held' | 'released' | 'spent';
}

export interface Records {
  sites: Site[];
  employees: Employee[];
  cases: Case[];
  transfers: Transfer[];
  budget: number;
  reservations: Reservation[];
  restarts?: { service: string; at: string }[];
  flags?: { account: string; differenceCents: number; at: string }[];
  payments?: Payment[];
  /** The first reply to each idempotency key, with the request that it answered. */
  replies: Record<string, { request: string; reply: unknown }>;
}

/** A rejected request, which changes nothing. */
export class Refusal extends Error {
  readonly statusCode: number;

  constructor(statusCode: number, message: string) {
    super(message);
    this.statusCode = statusCode;
  }
}

export function find<Item extends { id: string | number }>(items: Item[], what: string, id: string | number): Item {
  const item = items.find((each) => each.id === id);
  if (!item) throw new Refusal(404, `The back office has no ${what} "${id}".`);
  return item;
}

const SITES = [
  ['rotterdam', 'Rotterdam Head Office', 'anika', 'zoe', 8],
  ['leeds', 'Leeds Depot', 'tunde', 'samir', 5],
  ['gdansk', 'Gdańsk Terminal', 'farah', 'halina', 5],
] as const;

const EMPLOYEES = [
  ['ingrid', 'Ingrid Halvorsen', 'rotterdam', undefined],
  ['tunde', 'Tunde Akinyemi', 'rotterdam', 'ingrid'],
  ['mei', 'Mei Tanabe', 'leeds', 'tunde'],
  ['tomas', 'Tomás Quiroga', 'leeds', 'tunde'],
  ['anika', 'Anika Deshmukh', 'rotterdam', 'tunde'],
  ['lukasz', 'Łukasz Wrona', 'gdansk', 'anika'],
  ['farah', 'Farah Mansour', 'gdansk', 'ingrid'],
  ['callum', "Callum O'Rourke", 'leeds', 'farah'],
  ['beatriz', 'Beatriz Salgado', 'rotterdam', 'ingrid'],
  ['joost', 'Joost Verbeek', 'rotterdam', 'beatriz'],
  ['zoe', 'Zoë Lindqvist', 'rotterdam', 'ingrid'],
  ['samir', 'Samir Belkacem', 'leeds', 'zoe'],
  ['halina', 'Halina Sobczak', 'gdansk', 'zoe'],
] as const;

export function firstRecords(): Records {
  const id = (name: string) => `kestrel-${name}`;
  return {
    sites: SITES.map(([key, name, manager, hrOfficer, positions]) => ({
      id: id(key),
      name,
      manager: id(manager),
      hrOfficer: id(hrOfficer),
      positions,
    })),
    employees: EMPLOYEES.map(([key, name, site, manager]) => ({
      id: id(key),
      name,
      site: id(site),
      manager: manager && id(manager),
      days: { '2026-03-02': 'annual', '2026-03-03': 'annual' },
    })),
    cases: [],
    transfers: [],
    budget: 10_000,
    reservations: [],
    replies: {},
  };
}
