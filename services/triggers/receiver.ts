import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import pLimit from 'p-limit';
import { clock } from '../../domain/base/clock.ts';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { Limits } from '../../domain/identity/api-limits.ts';
import type { EventSettings } from '../../domain/mission/business-key.ts';
import { sample } from '../../domain/telemetry/metric.ts';
import {
  ItemOutcome,
  type Trial,
  type TriggerDelivery,
  TriggerDeliveryStatus,
} from '../../domain/triggers/delivery.ts';
import type { Trigger } from '../../domain/triggers/settings.ts';
import { type RawRequest, whyUnverified } from '../../domain/triggers/signature.ts';
import type { Readers } from '../files/readers.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { recordDelivery } from '../store/queries/trigger-deliveries.ts';
import type { Counters } from '../telemetry/counters.ts';
import { commitItems, MAX_ERROR } from './commit.ts';
import type { Job, Translation } from './translate.ts';

/** What all of a process's triggers share. */
export interface Shared {
  db: Database;
  translators: Readers<Job, Translation>;
  counters: Counters;
  events: EventSettings;
  limits: Limits;
}

/** Deliveries in progress for one trigger. Each holds a database connection, of which a process has 10. */
const CONCURRENCY = 3;
const MAX_QUEUED = 1000;
/** Anyone can send an unverified request, so only one in this time is written down. All are counted. */
const UNVERIFIED_INTERVAL_MS = 60_000;
const CREDENTIAL_HEADERS = ['authorization', 'proxy-authorization', 'cookie'];

/** Receives one trigger's webhooks. */
export class Receiver {
  readonly trigger: Trigger;
  readonly #shared: Shared;
  readonly #inTurn = pLimit(CONCURRENCY);
  /** One at a time, so that a runaway expression leaves a process for the other triggers. */
  readonly #translating = pLimit(1);
  #unverifiedAt = -Infinity;

  constructor(trigger: Trigger, shared: Shared) {
    this.trigger = trigger;
    this.#shared = shared;
    // Prometheus sees no increase in a series that begins at 1.
    this.#count(TriggerDeliveryStatus.options, ItemOutcome.options, 0);
  }

  /** Resolves once the delivery is committed. If it throws, nothing was done. */
  async receive(request: RawRequest): Promise<TriggerDelivery> {
    const { db, events } = this.#shared;
    await this.#verify(request);
    return this.#queue(async () => {
      try {
        const translation = { ...(await this.#translate(request)), body: request.body };
        const delivery = await transaction(db, async (tx) => {
          const items = await commitItems(tx, this.trigger, translation, events);
          return this.#record(tx, { status: 'accepted', deliveryId: translation.deliveryId, items });
        });
        const outcomes = delivery.items.map(({ outcome }) => outcome);
        this.#count(['accepted'], outcomes);
        return delivery;
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        this.#count(['refused']);
        await this.#record(db, { status: 'refused', error: clip(error.message, MAX_ERROR), items: [] });
        throw error;
      }
    });
  }

  /** Does everything that a verified delivery would, and rolls it back. */
  try(request: RawRequest): Promise<Trial> {
    const { db, events } = this.#shared;
    return this.#queue(async () => {
      const translation = { ...(await this.#translate(request)), body: request.body };
      const items = await transaction(db, async (tx) => {
        await sql`savepoint trial`.execute(tx);
        const done = await commitItems(tx, this.trigger, translation, events);
        await sql`rollback to savepoint trial`.execute(tx);
        return done;
      });
      const unreal = new Set(
        items.flatMap(({ outcome, missionIds = [] }) => (outcome === 'started' ? missionIds : [])),
      );
      return {
        deliveryId: translation.deliveryId,
        items: items.map((item) => {
          const { submission, event } = translation.items[item.index]?.command ?? {};
          const missionIds = item.missionIds?.filter((id) => !unreal.has(id));
          return { ...item, missionIds, input: submission?.input, value: event?.value };
        }),
      };
    });
  }

  async #verify(request: RawRequest): Promise<void> {
    const error = whyUnverified(this.trigger.verify, request, clock.now());
    if (!error) return;
    this.#count(['unverified']);
    if (Date.now() - this.#unverifiedAt >= UNVERIFIED_INTERVAL_MS) {
      this.#unverifiedAt = Date.now();
      await this.#record(this.#shared.db, { status: 'unverified', error, items: [] });
    }
    throw new Problem('unauthenticated', error);
  }

  #queue<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#inTurn.pendingCount < MAX_QUEUED) return this.#inTurn(work);
    throw new Problem('unavailable', `${MAX_QUEUED} deliveries are queued for this trigger. Try again shortly.`);
  }

  #translate({ headers: all, body }: RawRequest): Promise<Translation> {
    const { name, each, deliveryId, itemId, rules, verify, timeout } = this.trigger;
    const { translators, limits } = this.#shared;
    const hidden = verify.scheme === 'bearer' ? [...CREDENTIAL_HEADERS, verify.header] : CREDENTIAL_HEADERS;
    const job: Job = {
      ...{ name, each, deliveryId, itemId, rules, body, scheme: verify.scheme },
      headers: Object.fromEntries(Object.entries(all).filter(([header]) => !hidden.includes(header))),
      limits: { nesting: limits.nesting, bytes: 2 * limits.bodyBytes },
    };
    return this.#translating(() => translators.read(job, `${timeout}ms`));
  }

  async #record(db: Database, outcome: Omit<TriggerDelivery, 'id' | 'trigger' | 'receivedAt'>) {
    const delivery = { id: randomUUID(), trigger: this.trigger.name, receivedAt: clock.iso(), ...outcome };
    await recordDelivery(db, this.trigger.as.tenant, delivery);
    return delivery;
  }

  #count(statuses: TriggerDelivery['status'][], outcomes: ItemOutcome[] = [], by = 1): void {
    const trigger = this.trigger.name;
    this.#shared.counters.add([
      ...statuses.map((status) => sample('godwit_trigger_deliveries_total', { trigger, status }, by)),
      ...outcomes.map((outcome) => sample('godwit_trigger_items_total', { trigger, outcome }, by)),
    ]);
  }
}
