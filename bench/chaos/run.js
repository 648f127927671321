// One run: submits the missions in step with the faults, waits for them to end, and gathers the evidence.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from './cluster.js';
import { arm, scheduleFaults, suitsRelease } from './faults.js';
import { planWithFeatures } from './features/plans.js';
import { readLedgers, readProgress } from './ledgers.js';
import { startOutside } from './outside.js';
import { hirePeople } from './people.js';
import { planMission } from './plans.js';
import { randomFrom } from './random.js';

const SUBMISSION_GAP_MS = 150;
const LOOK_MS = 1000;
/** With more missions open than this, the next fault waits, so that a slow machine builds no backlog. */
const MAX_OPEN = 80;
/** If no ledger grows for this long, whatever is still open is stuck. It allows for two sweeps. */
const PATIENCE_MS = 75_000;
/** Missions beyond its share that a fault may be given to find its moment in. */
const MAX_EXTRA = 100;
const FAULTS_IN_ROLLOUT = 3;

/** Fire `options.signal` before stopping `teardown`, so that nothing more is started. */
export function runChaos(teardown, options) {
  return new Promise((resolve, fail) => run(teardown, options, fail).then(resolve, fail));
}

async function run(teardown, options, fail) {
  const { seed, missions, faults: count, kinds, say, signal } = options;
  const moments = new EventEmitter();
  const outside = teardown.add(await startOutside(seed, moments));
  const cluster = await startCluster(teardown, { ...options, outside, moments });
  const { told, features, submit, planOf, answered } = await hirePeople(cluster, outside, { signal, fail });
  const { submissions } = told;
  const pause = (ms) => sleep(ms, undefined, { signal });
  const faults = [];
  const healing = [];
  let plan = planMission;

  async function submitUpTo(number) {
    while (submissions.length < number) {
      submit(plan(seed, submissions.length + 1));
      await pause(SUBMISSION_GAP_MS);
    }
  }

  /** Waits until no more than `most` missions are open. False if the ledgers stand still first. */
  async function drainTo(most) {
    for (let [entries, movedAt] = [0, Date.now()]; Date.now() - movedAt < PATIENCE_MS; await pause(LOOK_MS)) {
      const now = await readProgress(cluster.postgres.url).catch(() => undefined);
      const open = now && submissions.filter(({ missionId }) => !now.ended.has(missionId)).length + now.ticking;
      if (open <= most) return true;
      if (now?.entries > entries) [entries, movedAt] = [now.entries, Date.now()];
    }
    return false;
  }

  /** Arms a fault, and submits missions up to its share, or beyond that until its moment comes. */
  async function deal(kind, share) {
    const random = randomFrom(seed, 'fault', faults.length);
    const armed = arm(kind, {
      moments,
      scene: { ...cluster, planOf, outageMs: options.outage * 1000, signal },
      random,
    });
    armed.then(({ healed }) => healing.push(healed.catch(fail)));
    await submitUpTo(share);
    for (let extra = 0; extra < MAX_EXTRA; extra++) {
      const dealt = await Promise.race([armed, Promise.all(healing).then(() => pause(LOOK_MS))]);
      if (dealt) return faults.push(dealt.fault);
      await submitUpTo(submissions.length + 1);
    }
    throw new Error(`The moment for "${kind}" never came.`);
  }

  let isStuck = false;
  async function dealAll(deck) {
    for (const kind of deck) {
      if (isStuck) return;
      // The last share is kept back, to be submitted while the last faults heal.
      await deal(kind, Math.ceil((missions * (faults.length + 1)) / (count + 1)));
      say(`${faults.length} of ${count} faults, ${submissions.length} missions: ${kind}`);
      isStuck = !(await drainTo(MAX_OPEN));
    }
  }

  /** Deals the last release's share of the faults, the last of them while its processes are replaced. */
  async function serveAndUpgrade() {
    const suitable = kinds.filter(suitsRelease);
    const deck = suitable.length > 0 ? scheduleFaults(seed, Math.floor((count * options.upgrade) / 100), suitable) : [];
    await dealAll(deck.slice(0, -FAULTS_IN_ROLLOUT));
    await Promise.all(healing);
    const upgrade = { at: Date.now() };
    const installed = await underLoad(cluster.installToday());
    await Promise.all([underLoad(cluster.rollOut(installed)), dealAll(deck.slice(-FAULTS_IN_ROLLOUT))]);
    say(`Upgraded after ${submissions.length} missions`);
    return { ...upgrade, until: Date.now() };
  }

  /** Submits a mission each second until the work is done. */
  async function underLoad(work) {
    do submit(plan(seed, submissions.length + 1));
    while (await Promise.race([work.then(() => false), pause(LOOK_MS).then(() => true)]));
    return work;
  }

  const startedAt = Date.now();
  const upgrade = options.upgrade ? await serveAndUpgrade() : undefined;
  const scheduledAt = Date.now();
  await features.hireManager();
  plan = planWithFeatures;
  await dealAll(scheduleFaults(seed, count - faults.length, kinds));
  if (!isStuck) await submitUpTo(missions);
  await Promise.all(healing);
  await features.stopSchedule();
  await drainTo(0);
  await Promise.race([answered(), pause(PATIENCE_MS)]);
  // A worker that has just thawed may have something left to send.
  await pause(LOOK_MS);

  const ledgers = await readLedgers(cluster.postgres.url);
  await features.downloadCopies(ledgers);
  const { crashes } = cluster;
  const times = { tookMs: Date.now() - startedAt, upgrade, scheduledAt };
  return structuredClone({ seed, ...times, faults, crashes, ...outside.log, ...told, ledgers });
}
