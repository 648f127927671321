import pLimit from 'p-limit';
import { pin } from '../activities/cache/pins.ts';
import type { Engine } from '../activities/engine.ts';
import { type Breakage, checkMission } from '../activities/recovery/replay-check.ts';
import { Problem } from '../domain/base/problem.ts';
import { outline } from '../domain/ledger/outline.ts';
import type { Manifest } from '../domain/mission/manifest.ts';
import { hasEnded, type MissionStatus } from '../domain/mission/mission.ts';
import { openDatabase } from '../services/store/db/database.ts';
import { isOutage } from '../services/store/db/errors.ts';
import { isMigrated } from '../services/store/db/migrate.ts';
import { listOpenMissions } from '../services/store/deployment/liveness.ts';
import { collectEntries, readEntries, readStarted, readTail } from '../services/store/ledger/read.ts';
import { type Environment, logFrom } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import { createEngine, startHosts } from './engine.ts';
import { findDatabase } from './local/find-database.ts';
import type { Models, ReplacedModel } from './models.ts';
import { outsideTools } from './outside-tools.ts';
import { withSample } from './sample.ts';
import { Teardown } from './teardown.ts';

export interface BrokenMission {
  missionId: string;
  tenant: string;
  agent: string;
  version: string;
  status: MissionStatus;
  breakages: Breakage[];
}

interface Checked {
  manifest: Manifest;
  mission: BrokenMission;
}

export interface CheckReport {
  /** True if every breakage found is one that already blocks its mission. */
  ok: boolean;
  checked: number;
  broken: BrokenMission[];
  /** Missions keep a model that the configuration has replaced, and block once its provider retires it. */
  replaced: (ReplacedModel & { missionIds: string[] })[];
}

/** Replays every open mission against this configuration and these definitions. It only reads the database. */
export async function checkDeployment(env: Environment, config: Config, definitions: unknown[]): Promise<CheckReport> {
  const teardown = new Teardown();
  try {
    const log = logFrom(env);
    const db = openDatabase(await findDatabase(env, teardown), log);
    teardown.add({ stop: () => db.destroy() });
    if (!(await isMigrated(db))) throw new Problem('unavailable', 'The database is not migrated: run godwit migrate.');

    const host = { env, db, log, teardown };
    const sample = env.DATABASE_URL ? { config, definitions: [] } : await withSample(env, config);
    const outside = await outsideTools(sample.config, { ...host, readOnly: true });
    const parts = { ...host, outside, draining: AbortSignal.abort(), committed() {} };
    const hosts = await startHosts(config, { ...host, readOnly: true });
    const all = [definitions, sample.definitions, ...(hosts?.definitions.values() ?? [])].flat();
    const { engine, models } = await createEngine(sample.config, all, parts);
    hosts?.attach(engine);
    const limit = pLimit(config.engine.concurrency);
    const missions = await Promise.all((await listOpenMissions(db)).map((id) => limit(() => checkOpen(engine, id))));

    const checked = missions.filter((mission) => mission !== undefined);
    const broken = checked.map(({ mission }) => mission).filter(({ breakages }) => breakages.length > 0);
    const ok = broken.every(({ breakages }) => breakages.every(({ already }) => already));
    return { ok, checked: checked.length, broken, replaced: replacedModels(models, checked) };
  } catch (cause) {
    throw isOutage(cause) ? new Error('The database is out of reach', { cause }) : cause;
  } finally {
    await teardown.stop();
  }
}

/** Undefined if it has ended or been erased since it was listed. */
async function checkOpen(engine: Engine, missionId: string): Promise<Checked | undefined> {
  const { db, deployment, settings } = engine;
  const [started, tail] = [await readStarted(db, missionId), await readTail(db, missionId, 0)];
  if (!started || !tail || hasEnded(tail.missionRow.status)) return undefined;
  const { status, pinned } = tail.missionRow;
  // The agent's code is not given events and messages in a replay, and others may have sent any number.
  const filter = { after: (tail.entries[0]?.seq ?? 1) - 1, upTo: tail.missionRow.head };
  const entries = await collectEntries(db, missionId, filter, (entry) =>
    entry.kind === 'event' || entry.kind === 'message' ? outline(entry) : entry,
  );
  const { manifest } = await pin(engine, missionId, started, pinned);
  const breakages = await checkMission(deployment, {
    ...{ missionId, manifest, started, status },
    entries,
    read: (filter) => readEntries(db, missionId, filter),
    stallTimeoutMs: settings.stallTimeoutMs,
  });
  const { name: agent, version } = manifest;
  return { manifest, mission: { missionId, tenant: started.requester.tenant, agent, version, status, breakages } };
}

function replacedModels(models: Models, checked: Checked[]): CheckReport['replaced'] {
  const found = new Map<string, CheckReport['replaced'][number]>();
  for (const { manifest, mission } of checked) {
    for (const replaced of models.replacedIn(manifest)) {
      const key = JSON.stringify(replaced);
      const group = found.get(key) ?? { ...replaced, missionIds: [] };
      found.set(key, group);
      group.missionIds.push(mission.missionId);
    }
  }
  return [...found.values()];
}
