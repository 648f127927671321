import { z } from 'zod';
import { find, type Records, Refusal, type Reservation } from './records.ts';
import type { Routes } from './server.ts';

const Amount = z.number().positive();

export const budgetRoutes: Routes = {
  'GET /budget': ({ records }) => ({ available: available(records), reservations: records.reservations }),

  'POST /reservations': ({ records }, { body }) => {
    const { item, amount } = z.object({ item: z.string(), amount: Amount }).parse(body);
    afford(records, amount);
    const reservation: Reservation = { id: `P-${records.reservations.length + 1}`, item, amount, status: 'held' };
    records.reservations.push(reservation);
    return reservation;
  },

  'POST /reservations/:id/release': ({ records }, { id }) => {
    const reservation = find(records.reservations, 'reservation', id);
    if (reservation.status === 'spent') throw new Refusal(409, `${id} has been ordered.`);
    return Object.assign(reservation, { status: 'released' });
  },

  'POST /reservations/:id/order': ({ records }, { id, body }) => {
    const { price } = z.object({ price: Amount }).parse(body);
    const reservation = find(records.reservations, 'reservation', id);
    if (reservation.status !== 'held') throw new Refusal(409, `${id} is ${reservation.status}.`);
    afford(records, price - reservation.amount);
    return Object.assign(reservation, { amount: price, status: 'spent' });
  },
};

function available({ budget, reservations }: Records): number {
  return reservations.reduce((left, { amount, status }) => (status === 'released' ? left : left - amount), budget);
}

function afford(records: Records, amount: number): void {
  const left = available(records);
  if (amount > left) throw new Refusal(409, `That needs $${amount} of the budget, and $${left} is left.`);
}
