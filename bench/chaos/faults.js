// Each fault lies in wait for a moment of real work, so that none is dealt to an idle system.
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { TOOLS } from './plans.js';
import { randomFrom } from './random.js';

/** Past the 5 s after which a silent worker counts as dead, and long enough for another worker to have gone on without it. */
const FROZEN_MS = [9000, 14_000];
const DOWN_MS = [0, 3000];
const SPOILED_MS = [500, 2000];
/** Long enough for a connection to be given up, and for a worker to let go of its missions. */
const SILENT_MS = [16_000, 24_000];
const TIMEOUTS_MS = [2000, 5000];
const SKEW_MS = 300_000;

/** A moment is an event, and what to strike if that event will do. */
const inCall = ['call', ({ pid }, { workers }) => workers.find((worker) => worker.pid === pid && worker.isUp)];
const atCommit = ['commit', ({ part }, { workers }) => workers.includes(part) && part.isUp && part];
const atApiCommit = ['commit', ({ part }, { api }) => part === api && part.isUp && part];
const underCall = (store) => ['call', (_call, scene) => scene[store].isUp && scene[store]];
const onAccepted = (ending) => ['accepted', ({ path }) => path.endsWith(ending)];
const onTurn = ['turn', () => true];
/** Of a mission that will go on, and so has to deal with what follows. */
const onCall = (effect) => [
  'call',
  ({ tool, id }, { planOf }) => TOOLS[tool].effect === effect && !TOOLS[tool].undoes && !planOf(id)?.cancel,
];

const onFragileCall = ['call', ({ tool }) => TOOLS[tool].fragile];

const inHostedCall = ['call', (call, scene) => scene.planOf(call.id)?.feature === 'host' && inCall[1](call, scene)];

const end =
  (signal) =>
  ({ target, random }) =>
    target.restart(signal, random.between(...DOWN_MS));
const freeze = ({ target, random }) => target.freeze(random.between(...FROZEN_MS));
const drop = ({ event }) => event.drop();
const dropAndKill = (blow) => {
  drop(blow);
  return end('SIGKILL')(blow);
};
const spoil =
  (reply) =>
  ({ event, random }) =>
    event.spoil(reply, random.between(...SPOILED_MS));

/** The connections of that time stay dead. A fault that overlaps it may end the silence early. */
const silence =
  (linesOf) =>
  async ({ target, scene, random }) => {
    const lines = linesOf(target, scene).map(({ line }) => line);
    for (const line of lines) line.silence();
    await sleep(random.between(...SILENT_MS), undefined, { signal: scene.signal });
    for (const line of lines) line.restore();
  };
const itself = (target) => [target];
const everyone = (_target, { api, workers }) => [api, ...workers];
const failOver = ({ target, scene }) =>
  target.failOver((port) => {
    for (const { line } of everyone(target, scene)) line.moveTo(port);
  });
/** The worker starts it again. */
const killHost = ({ target }) => spawnSync('pkill', ['-KILL', '-P', String(target.pid)]);
const skew = ({ target, random }) => Object.assign(target, { skewMs: random.pick([-SKEW_MS, SKEW_MS]) }).redeploy();

export const FAULTS = {
  'worker killed in a call': [inCall, end('SIGKILL')],
  'worker killed after a commit': [atCommit, dropAndKill],
  'worker frozen in a call': [inCall, freeze],
  'worker frozen after a commit': [atCommit, freeze],
  'host killed in a call': [inHostedCall, killHost],
  'API killed after a commit': [atApiCommit, dropAndKill],
  'PostgreSQL stopped': [underCall('postgres'), end('SIGINT')],
  // Its immediate shutdown: every process quits with no checkpoint, and the next start recovers from the log.
  'PostgreSQL crashed': [underCall('postgres'), end('SIGQUIT')],
  'Temporal stopped': [underCall('temporal'), end('SIGINT')],
  'Temporal killed': [underCall('temporal'), end('SIGKILL')],
  'outage: PostgreSQL silent': [underCall('postgres'), silence(everyone)],
  'outage: PostgreSQL silent to one worker': [inCall, silence(itself)],
  'outage: PostgreSQL fails over': [underCall('postgres'), failOver],
  'outage: PostgreSQL times out statements': [
    underCall('postgres'),
    ({ target, random }) => target.timeOutStatements(random.between(...TIMEOUTS_MS)),
  ],
  'outage: Temporal silent': [underCall('temporal'), silence(itself)],
  "outage: a worker's clock is skewed": [inCall, skew],
  'outage: a tool is down': [onFragileCall, ({ event, scene }) => event.takeDown(scene.outageMs)],
  "reply dropped: a worker's commit": [atCommit, drop],
  "reply dropped: the API's commit": [atApiCommit, drop],
  'reply dropped: a submission': [onAccepted('/missions'), drop],
  'reply dropped: a decision': [onAccepted('/decision'), drop],
  'reply dropped: a trigger': [onAccepted('/triggers/plans'), drop],
  'reply dropped: a press in Slack': [onAccepted('/channels/slack'), drop],
  'reply dropped: an idempotent call': [onCall('idempotent'), drop],
  'reply dropped: an unsafe call': [onCall('unsafe'), drop],
  'model answers 429': [onTurn, spoil({ status: 429, headers: { 'retry-after': '1' } })],
  'model answers 500': [onTurn, spoil({ status: 500 })],
  'model stream breaks': [onTurn, spoil({ cut: true })],
};

/** The last release makes no promise about an outage, and has no hosts, triggers or chat. */
export const suitsRelease = (kind) => !/^outage|host|trigger|Slack/.test(kind);

/** Every kind comes once before any comes again. */
export function scheduleFaults(seed, count, kinds) {
  const random = randomFrom(seed, 'schedule');
  const decks = Array.from({ length: Math.ceil(count / kinds.length) }, () => random.shuffle(kinds));
  return decks.flat().slice(0, count);
}

/** Deals the fault at its next moment, before that moment's reply is sent. `healed` settles when its target is back. */
export function arm(kind, { moments, scene, random }) {
  const [[name, aim], strike] = FAULTS[kind];
  return new Promise((resolve) => {
    moments.on(name, function spring(event) {
      const target = aim(event, scene);
      if (!target) return;
      moments.off(name, spring);
      const fault = { kind, at: Date.now(), pid: target.pid };
      const healed = Promise.resolve(strike({ event, target, scene, random })).then(() => (fault.until = Date.now()));
      resolve({ fault, healed });
    });
  });
}
