// Imported only where a host is configured, to keep a worker's start short.
import { dirname, resolve } from 'node:path';
import { filesOf } from '../activities/calls/mission-files.ts';
import { type Engine, withDbRetry } from '../activities/engine.ts';
import { type HostLink, hostedDefinitions } from '../agents/hosted/definitions.ts';
import { messageOf } from '../domain/base/failure.ts';
import { fingerprint } from '../domain/base/json.ts';
import { Problem } from '../domain/base/problem.ts';
import type { Listing } from '../domain/hosts/protocol.ts';
import { type Sample, sample } from '../domain/telemetry/metric.ts';
import { connectTo } from '../services/hosts/address.ts';
import { startCommand } from '../services/hosts/command.ts';
import { Host } from '../services/hosts/host.ts';
import type { Log } from '../services/log.ts';
import { Loop } from '../services/loop.ts';
import { redactor, secretsIn } from '../services/secrets.ts';
import type { Database } from '../services/store/db/database.ts';
import { wakeHostDown } from '../services/store/deployment/manifests.ts';
import { lastListing, saveListing } from '../services/tools/listings.ts';
import type { Environment } from './config/environment.ts';
import type { HostSettings } from './config/hosts.ts';
import type { Config } from './config/schema.ts';
import type { Redeploy } from './reload/deployments.ts';
import { waitFor } from './start-up.ts';
import type { Teardown } from './teardown.ts';

type Served = Pick<Listing, 'agents' | 'tools'>;

export interface HostParts {
  env: Environment;
  db: Database;
  log: Log;
  teardown: Teardown;
  /** Takes what a host prints, in place of the log. */
  print?: (line: string) => void;
  /** For a check: a shared host must answer now, and its listing is not saved. */
  readOnly?: boolean;
}

/** Nothing is started until it connects. The caller stops it. */
export function hostOf(name: string, settings: HostSettings, parts: Pick<HostParts, 'env' | 'log' | 'print'>): Host {
  const { url, secret = '', command = '' } = settings;
  const log = parts.log.child({ host: name });
  const cwd = resolve(dirname(parts.env.GODWIT_CONFIG || '.'), settings.cwd);
  const redact = redactor([...secretsIn(parts.env), ...secretsIn(settings.env)]);
  const print = (line: string) =>
    parts.print ? parts.print(`[${name}] ${line}`) : log.info({ line }, 'a host printed');
  const dial = () => (url ? connectTo(url, secret) : startCommand({ ...settings, command, cwd }, redact, print));
  return new Host(name, { ...settings, dial, log });
}

/** The link of a host's definitions to an engine, which is made after them. */
export function linkOf(host: Pick<Host, 'name' | 'session'>, patienceMs: number, engine: () => Engine): HostLink {
  return {
    name: host.name,
    patienceMs,
    session: (agent) => host.session(agent),
    filesOf: ({ id, requester }) => filesOf(engine(), { id, started: { requester } }),
  };
}

/** The configured hosts of one process. */
export class Hosts {
  readonly all: Host[];
  /** The agents and tools of each host, by its name, as of `start`. */
  readonly definitions = new Map<string, unknown[]>();
  readonly #served = new Map<string, string>();
  readonly #config: Config;
  readonly #parts: HostParts;
  #engine: Engine | undefined;

  constructor(config: Config, parts: HostParts) {
    this.#config = config;
    this.#parts = parts;
    this.all = Object.entries(config.hosts).map(([name, settings]) => hostOf(name, settings, parts));
    parts.teardown.add({ stop: async () => void (await Promise.all(this.all.map((host) => host.stop()))) });
  }

  async start(): Promise<void> {
    const listings = await Promise.all(this.all.map((host) => this.#listingOf(host)));
    this.all.forEach((host, index) => {
      const listing = listings[index] as Served;
      this.definitions.set(host.name, this.#define(host, listing));
      this.#served.set(host.name, digestOf(listing));
    });
  }

  attach(engine: Engine): void {
    this.#engine = engine;
    engine.isHostDown = (name) => this.all.some((host) => host.name === name && !host.isUp);
  }

  /** Keeps each host up, serves what it lists after each restart, and wakes the missions that were blocked on it. */
  supervise(engine: Engine, redeploy: Redeploy): Loop {
    const waking = new Loop('waking the missions of hosts', this.#config.engine.sweepInterval, engine.log, async () => {
      const up = this.all.flatMap(({ name, isUp }) => (isUp ? name : []));
      if (up.length > 0 && (await wakeHostDown(engine.db, up))) engine.committed();
    });
    for (const host of this.all) {
      host.onUp = () => waking.nudge();
      host.onListing = async (listing) => {
        if (this.#served.get(host.name) === digestOf(listing)) return;
        await redeploy(this.#define(host, listing), host.name);
        this.#served.set(host.name, digestOf(listing));
        await withDbRetry(engine, (db) => this.#save(db, host, listing));
      };
      host.keepUp();
    }
    return waking;
  }

  samples(): Sample[] {
    return this.all.flatMap(({ name, isUp, runs, losses }) => [
      sample('godwit_worker_host_up', { name }, Number(isUp)),
      sample('godwit_worker_host_runs', { name }, runs),
      sample('godwit_worker_host_losses_total', { name }, losses),
    ]);
  }

  #define(host: Host, listing: Served): unknown[] {
    const link = linkOf(host, this.#config.engine.patience, () => this.#engine as Engine);
    return hostedDefinitions(link, listing);
  }

  /**
   * A command that fails is a broken release, and stops the worker as a broken module does. A shared host's outage must
   * not, so its last listing stands in.
   */
  async #listingOf(host: Host): Promise<Served> {
    const { db, env, log, readOnly } = this.#parts;
    if (readOnly || !this.#config.hosts[host.name]?.url) return host.connect();
    const isOutage = (error: unknown) => error instanceof Problem && error.code === 'unavailable';
    const dependency = {
      name: `The host ${host.name}`,
      refusal: (error: unknown) =>
        error instanceof Problem && error.code === 'unauthenticated' ? `hosts.${host.name}.secret` : undefined,
      stateOf: (error: unknown) => (isOutage(error) ? 'out of reach' : undefined),
    };
    return waitFor(dependency, { env, log }, async () => {
      try {
        return await this.#save(db, host, await host.connect());
      } catch (error) {
        const last = isOutage(error) && (await lastListing<Served>(db, keyOf(host)));
        if (!last) throw error;
        log.warn({ host: host.name, reason: messageOf(error) }, 'a host is down, so its last listing is used');
        return last;
      }
    });
  }

  async #save(db: Database, host: Host, { agents, tools }: Served): Promise<Served> {
    if (this.#config.hosts[host.name]?.url) await saveListing(db, keyOf(host), { agents, tools });
    return { agents, tools };
  }
}

/** No MCP server's name has a colon. */
const keyOf = ({ name }: Host) => `host:${name}`;
const digestOf = ({ agents, tools }: Served) => fingerprint([agents, tools]);
