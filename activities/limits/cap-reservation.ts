import { randomUUID } from 'node:crypto';
import { clock } from '../../domain/base/clock.ts';
import { storable } from '../../domain/base/text.ts';
import { type Need, reserve } from '../../domain/budget/reservation.ts';
import {
  accountsOf,
  type Balance,
  type CapAccount,
  describeUse,
  isNearlySpent,
  roomIn,
} from '../../domain/limits/cap.ts';
import type { TimeQueued } from '../../domain/limits/limit.ts';
import { timeLeftMs } from '../../domain/mission/constraints.ts';
import { describeTime } from '../../domain/waits/describe.ts';
import { warnOwners } from '../../services/limits/cap-warning.ts';
import {
  lapseHolds,
  openAccounts,
  placeHold,
  readBalances,
  settleHold,
} from '../../services/store/admission/cap-accounts.ts';
import { callOldest, putTicket, readTicketsOf, removeTicket } from '../../services/store/admission/tickets.ts';
import type { Database } from '../../services/store/db/database.ts';
import type { Attempt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { AttemptFailure } from '../calls/attempt.ts';
import { entriesOf, withDbRetry } from '../engine.ts';
import { PARKED } from './admission.ts';

/** Time after its timeout for a call to be settled. */
const SETTLE_MS = 10_000;
/** A call that waits for reservations is woken when one settles. It also tries again after half the time that it has waited. */
const RETRY_MS = { least: 2000, most: 60_000 };
/** Each call that settles or blocks wakes two, so the waiting ones are soon all through if there is room, or none. */
const WAKES = 2;

const NO_USAGE = { modelCalls: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, costUsd: 0 };

type Standing = CapAccount & Balance & { warnedUsd: number };

/** One model call's reservation under the caps that apply to it. */
export class CapReservation {
  /** The call's need, with its output limit lowered to what the caps have left. */
  need: Need;
  queued: TimeQueued | undefined;
  readonly #mission: LiveMission;
  readonly #attempt: Attempt;
  readonly #accounts: CapAccount[];
  readonly #holder = randomUUID();

  /** Undefined if no cap applies. `queued` is what the call has waited for so far. */
  static async of(mission: LiveMission, attempt: Attempt, need: Need, queued: TimeQueued | undefined) {
    const { caps = [] } = mission.engine;
    if (caps.length === 0) return undefined;
    const { requester, agent } = mission.pins.started;
    const root = await rootOf(mission);
    const spender = {
      tenant: requester.tenant,
      requester: requester.subject,
      agents: [agent, root.agent],
      labels: root.labels,
    };
    const accounts = accountsOf(caps, spender, clock.now());
    return accounts.length > 0 ? new CapReservation(mission, attempt, accounts, need, queued) : undefined;
  }

  private constructor(mission: LiveMission, attempt: Attempt, accounts: CapAccount[], need: Need, queued?: TimeQueued) {
    this.#mission = mission;
    this.#attempt = attempt;
    this.#accounts = accounts;
    this.need = need;
    this.queued = queued;
  }

  /** Reserves the call's worst case. Otherwise it parks the call, or returns the failure that blocks it. */
  async reserve(timeoutMs: number): Promise<AttemptFailure | typeof PARKED | undefined> {
    const { id: missionId } = this.#mission.pins;
    const { step } = this.#attempt.call.ref;
    if (!this.need.price) {
      const message = `The cap ${this.#accounts[0]?.cap.name} needs a price for this model. Configure it under models, and migrate the mission.`;
      return { error: { code: 'no_price', message }, blocks: 'setting_missing' };
    }
    await this.#query((db) => lapseHolds(db, missionId, step));
    const tickets = await this.#query((db) => readTicketsOf(db, missionId));
    const ticket = tickets.find((each) => each.step === storable(step));

    for (;;) {
      const accounts = await this.#query((db) => readBalances(db, this.#accounts));
      const unopened = accounts.filter(({ opened }) => !opened);
      if (unopened.length > 0) await this.#query((db) => openAccounts(db, unopened));
      const account = tightest(accounts);
      const reserved = reserve({ costUsd: roomIn(account) }, NO_USAGE, this.need);
      const short = typeof reserved === 'string' || reserved.outputTokens < this.need.maxOutputTokens;
      // Calls in flight release most of what they reserved, so wait for them.
      if (short && account.reservedUsd > 0) return this.#park(account, ticket?.since.toISOString());
      if (ticket) await this.#query((db) => removeTicket(db, missionId, step));
      if (typeof reserved === 'string') return this.blockOf(accounts, 'That leaves no room for the next model call.');

      const hold = { holder: this.#holder, missionId, step, usd: reserved.costUsd, forMs: timeoutMs + SETTLE_MS };
      if (!(await this.#query((db) => placeHold(db, this.#accounts, hold)))) continue;
      this.need = { ...this.need, maxOutputTokens: reserved.outputTokens };
      if (ticket) this.queued = { for: ticket.queue.replace(/ .*/, ''), since: ticket.since.toISOString() };
      return undefined;
    }
  }

  /** Charges what the call cost in place of its reservation, and returns the accounts as they then stand. */
  async settle(usd: number): Promise<Standing[]> {
    await this.#query((db) => settleHold(db, this.#accounts, this.#holder, usd));
    const accounts = await this.#query((db) => readBalances(db, this.#accounts));
    await this.#tell(accounts.filter(isNearlySpent));
    return accounts;
  }

  /** The failure of a call for which the tightest of these accounts has too little left. */
  async blockOf(accounts: Standing[], what: string): Promise<AttemptFailure> {
    const account = tightest(accounts);
    await this.#tell([account]);
    const { cap, value, period, endsAt } = account;
    const use = describeUse({ ...account, cap: cap.name, by: cap.by });
    const message = `${use} ${what} The mission goes on by itself at ${describeTime(endsAt)}, or when an admin raises the cap.`;
    const block = { cap: cap.name, value, period, roomUsd: roomIn(account) };
    return { error: { code: 'cap_spent', message }, blocks: 'cap_spent', cap: block };
  }

  /** Warns the owners of these accounts, unless that has been done, and wakes the calls that are next. */
  async #tell(nearlySpent: Standing[]): Promise<void> {
    const { engine, pins } = this.#mission;
    for (const account of nearlySpent.filter(({ warnedUsd, limitUsd }) => warnedUsd < limitUsd))
      await this.#query((db) => warnOwners(db, pins.id, account));
    if (await this.#query((db) => callOldest(db, this.#accounts.map(queueFor), WAKES))) engine.committed();
  }

  async #park(account: CapAccount, since = this.queued?.since ?? clock.iso()): Promise<typeof PARKED> {
    const { id: missionId, started } = this.#mission.pins;
    const ticket = { queue: queueFor(account), missionId, step: this.#attempt.call.ref.step };
    const pauseMs = Math.min(Math.max((clock.now() - Date.parse(since)) / 2, RETRY_MS.least), RETRY_MS.most);
    const until = clock.iso(Math.min(pauseMs, timeLeftMs(started)));
    await this.#query((db) => putTicket(db, ticket, 'parked', since, until));
    return PARKED;
  }

  #query<Result>(query: (db: Database) => Promise<Result>): Promise<Result> {
    return withDbRetry(this.#mission.engine, query);
  }
}

/** What follows the space is not shown. */
function queueFor({ cap, id }: CapAccount): string {
  return `cap:${cap.name} ${id}`;
}

function tightest<Account extends Balance>(accounts: Account[]): Account {
  return accounts.reduce((least, each) => (roomIn(each) < roomIn(least) ? each : least));
}

const roots = new WeakMap<LiveMission, { agent: string; labels: Record<string, string> }>();

/** From the root's first entry, which never changes. So no label that is added later moves a mission to another account. */
async function rootOf(mission: LiveMission) {
  const { started } = mission.pins;
  const rootId = started.parent?.ancestors.at(-1);
  const known = rootId ? roots.get(mission) : started;
  if (known || !rootId) return known ?? started;
  const [{ agent, labels } = started] = await entriesOf(mission.engine, rootId, { kind: 'started', limit: 1 });
  roots.set(mission, { agent, labels });
  return { agent, labels };
}
