// The checker's rules for schedules, business keys, limits, caps and files.

import { groupBy } from '../groups.js';
import { rootOf } from '../plans.js';
import { CAP, contentOf, digestOf, SYNC_LIMIT, TICK_MS } from './plans.js';

/** Faults may delay a tick this long. A pause drops the ticks that are still delayed, so the last ones may have no mission. */
const TICK_LAG_MS = 90_000;
/** For this long after it thaws or reconnects, a worker may make a call whose place it has lost. */
const STALE_MS = 2000;

export const FEATURE_RULES = {
  'one mission a tick': ticksStartOnce,
  'one mission a key': keysHaveOneMission,
  'no limit exceeded': limitsHold,
  'no cap exceeded': capHolds,
  'no file damaged': filesStayWhole,
};

function* ticksStartOnce({ ledgers, scheduledAt, pausedAt }) {
  const ticked = Object.values(ledgers).filter(([{ labels }]) => labels.tick);
  const byTick = groupBy(ticked, ([{ labels }]) => Date.parse(labels.tick));
  const ticks = [...byTick.keys()];
  const first = Math.min(...ticks, Math.ceil((scheduledAt + TICK_LAG_MS) / TICK_MS) * TICK_MS);
  for (let at = first; at <= Math.max(...ticks, pausedAt - TICK_LAG_MS); at += TICK_MS) {
    const [missions, tick] = [byTick.get(at) ?? [], `the tick of ${new Date(at).toISOString()}`];
    if (missions.length === 0 && at > pausedAt - TICK_LAG_MS) continue;
    if (missions.length !== 1) yield `${tick} has ${missions.length} missions`;
    else if (missions[0].at(-1).status !== 'completed') yield `the mission of ${tick} did not complete`;
  }
}

function* keysHaveOneMission({ submissions, ledgers }) {
  const byKey = groupBy(Object.values(ledgers), ([{ key }]) => key);
  for (const { plan } of submissions.filter((each) => each.plan.feature === 'trigger')) {
    const { length } = byKey.get(plan.id) ?? [];
    if (length !== 1) yield `the key ${plan.id} has ${length} missions`;
  }
}

/** A frozen or cut-off worker loses its places while its calls may go on, so those calls are not counted. */
function* limitsHold({ calls, faults, ledgers }) {
  const stale = ({ worker, at }) =>
    faults.some(
      (fault) =>
        /frozen|one worker/.test(fault.kind) && fault.pid === worker && fault.at <= at && at <= fault.until + STALE_MS,
    );
  const counted = calls.filter((call) => !stale(call)).sort((a, b) => a.beganAt - b.beganAt);

  const syncs = counted.filter(({ tool }) => tool === 'sync');
  for (const [index, { input, at, beganAt }] of syncs.entries()) {
    if (beganAt - syncs[index - SYNC_LIMIT.perSecond]?.beganAt < 1000)
      yield `sync ${input.id} began over ${SYNC_LIMIT.perSecond} a second`;
    const { length } = syncs.filter((other) => other.at <= at && at < other.until);
    if (length > SYNC_LIMIT.atOnce) yield `sync ${input.id} was one of ${length} calls at once`;
  }

  // A mission of `serial` has no wait, so it keeps its place from its first call to its last.
  const moves = counted.map(({ key }) => key.split(':')[0]).filter((id) => ledgers[id]?.[0].agent === 'serial');
  const turns = moves.filter((id, index) => id !== moves[index - 1]);
  for (const [id, times] of groupBy(turns, (each) => each))
    if (times.length > 1) yield `another mission of serial moved beside ${id}`;
}

/** What the model says that it was paid, against the limit that the admin had asked for by then. */
function* capHolds({ submissions, turns, raises }) {
  const capped = new Set(submissions.filter(({ plan }) => plan.labels?.capped).map(({ plan }) => plan.id));
  let tokens = 0;
  for (const { id, at, outputTokens } of turns.filter((turn) => capped.has(rootOf(turn.id)))) {
    tokens += outputTokens;
    const limitUsd = raises.findLast(({ sentAt }) => sentAt <= at)?.costUsd ?? CAP.rationUsd;
    if (tokens > Math.round(limitUsd / CAP.usdPerOutputToken)) yield `${id} took spending over the cap of $${limitUsd}`;
  }
}

function* filesStayWhole({ calls, copies }) {
  const isWhole = ({ id, digest }) => digest === digestOf(contentOf(id));
  for (const { input } of calls.filter(({ tool }) => tool === 'scan'))
    if (!isWhole(input)) yield `scan ${input.id} read other bytes than were uploaded`;
  for (const copy of copies) if (!isWhole(copy)) yield `the copy of ${copy.id} came back as ${copy.digest}`;
}
