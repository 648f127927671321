// What agents mostly do: wait for a model that streams. The cost of that, beside a bare client and three peers.
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'godwit/client';
import { Teardown } from '../../dist/runtime/teardown.js';
import { startContender } from './contenders.js';
import { EXECUTIONS, keepBusy, megabytes, processorSeconds, spreadOf } from './figures.js';
import { deploy, startServers } from './servers.js';

const [MISSIONS, TURNS] = [150, 3];
const REPLY = { chunks: 200, seconds: 10 };
const PIECE = 'word word ';
const SYSTEMS = ['a bare client', 'Godwit', 'Temporal', 'DBOS', 'LangGraph'];
const [FIRST_TEXTS, IN_FLIGHT] = [200, 1000];

export const streaming = {
  'agents unwatched': () => compare(false),
  'agents watched': () => compare(true),
  actions,
  'first text': firstText,
  'in flight': inFlight,
};

async function* paced({ chunks, seconds }) {
  const began = Date.now();
  for (let sent = 1; sent <= chunks; sent++) yield sleep(began + (sent * seconds * 1000) / chunks - Date.now(), PIECE);
}

/** Each resolves with the characters of a mission's result, and those that its reader was sent. */
function onGodwit(api) {
  const { missions } = createClient(api);
  return async (steps, watched) => {
    const { id } = await missions.submit({ agent: 'stepwise', input: { kind: 'model', steps } });
    if (!watched) return [(await missions.get(id, { wait: 3600 })).result];
    let read = 0;
    const onText = ({ text = '' }) => {
      read += text.length;
    };
    for await (const { kind, result } of missions.events(id, { onText })) if (kind === 'ended') return [result, read];
  };
}

function onPeer({ url }) {
  return async (steps, watched) => {
    const body = JSON.stringify({ kind: 'model', steps, reader: watched ? crypto.randomUUID() : undefined });
    const events = (await (await fetch(url, { method: 'POST', body })).text())
      .match(/(?<=^data: ).*/gm)
      .map(JSON.parse);
    return [events.pop().result, ...(watched ? [events.map(({ text }) => text).join('').length] : [])];
  };
}

/** The model and the readers run in this process, which is not counted. */
async function costOf(name, watched) {
  const teardown = new Teardown();
  try {
    let reply = { ...REPLY, seconds: 0.2 };
    const servers = await startServers(teardown, () => ({ text: paced(reply) }));
    const { pid, api } = await startContender(teardown, name, await servers.environmentFor('contender'));
    const runOne = (name === 'Godwit' ? onGodwit : onPeer)(api);
    async function round(missions) {
      const counts = await Promise.all(Array.from({ length: missions }, () => runOne(TURNS, watched)));
      if (counts.flat().some((chars) => chars !== TURNS * REPLY.chunks * PIECE.length))
        throw new Error(`${name} lost text.`);
    }
    await round(20);
    await sleep(1000);
    reply = REPLY;
    const uses = { 'Node.js': pid, ...(/Godwit|Temporal/.test(name) && { Temporal: servers.pids.temporal }) };
    if (name !== SYSTEMS[0]) uses.PostgreSQL = servers.pids.postgres;
    const read = async () => ({ seconds: Object.values(uses).map(processorSeconds), actions: await servers.actions() });
    const before = await read();
    await round(MISSIONS);
    // The last workflows close after their missions have ended.
    await sleep(1000);
    const after = await read();
    const parts = Object.keys(uses).map((part, index) => [part, after.seconds[index] - before.seconds[index]]);
    return {
      name,
      parts,
      total: parts.reduce((sum, [, seconds]) => sum + seconds, 0),
      actions: after.actions - before.actions,
    };
  } finally {
    await teardown.stop();
  }
}

async function compare(watched) {
  const costs = [];
  for (const name of SYSTEMS) costs.push(await costOf(name, watched));
  const lines = costs.map(({ name, parts, total, actions }) => {
    const each = parts.map(([part, seconds]) => `${part} ${seconds.toFixed(1)}`).join(', ');
    const billed = actions > 0 ? `; ${(actions / MISSIONS).toFixed(1)} actions a mission` : '';
    return `\n  ${name}: ${total.toFixed(1)} s (${each}), ${(total / costs[0].total).toFixed(2)} times ${costs[0].name}${billed}`;
  });
  return `processor time of ${MISSIONS} missions${lines.join('')}`;
}

/** What a mission of one long call costs beyond one of no call. */
async function actions(teardown) {
  const { run, actions: count } = await deploy(teardown, {}, () => ({ text: paced({ chunks: 1200, seconds: 60 }) }));
  async function billed(execution, steps) {
    const before = await count();
    await run(execution, { kind: 'model', steps });
    // The workflow closes after the mission has ended.
    await sleep(1000);
    return (await count()) - before;
  }
  const figures = [];
  for (const execution of EXECUTIONS) {
    const [without, whole] = [await billed(execution, 0), await billed(execution, 1)];
    figures.push(`${execution} ${whole - without}, and ${without} for the mission`);
  }
  return `for a model call of 60 s: ${figures.join('; ')}`;
}

/** From sending the submission to a reader's first text, less the time that the model took to send it. */
async function firstText(teardown) {
  let [modelMs, finish] = [];
  async function* text() {
    const asked = performance.now();
    await sleep(Math.random() * 500);
    modelMs = performance.now() - asked;
    yield PIECE;
    await new Promise((resolve) => {
      finish = resolve;
    });
  }
  const { submit, missions } = await deploy(teardown, {}, () => ({ text: text() }));
  const times = [];
  while (times.length < FIRST_TEXTS) {
    const began = performance.now();
    const { id } = await submit(EXECUTIONS[times.length % 2], { kind: 'model', steps: 1 });
    function onText() {
      times.push(performance.now() - began - modelMs);
      finish();
    }
    for await (const { kind } of missions.events(id, { onText })) if (kind === 'ended') break;
  }
  return spreadOf(times);
}

/** The model holds every stream open, with a chunk each second, until it has them all. */
async function inFlight(teardown) {
  let [open, fullAt] = [0, Infinity];
  async function* text() {
    if (++open === IN_FLIGHT) fullAt = Date.now();
    while (Date.now() < fullAt + 30_000) yield sleep(1000, PIECE);
  }
  const { worker, submit, settled } = await deploy(teardown, {}, () => ({ text: text() }));
  const missions = [];
  let left = IN_FLIGHT;
  await keepBusy(
    20,
    () => left-- > 0,
    async () => missions.push(await submit('stepwise', { kind: 'model', steps: 1 })),
  );
  for (const mission of missions) await settled(mission);
  return `${IN_FLIGHT} calls at once on one worker, with ${open - IN_FLIGHT} repeated: at most ${megabytes(worker.pid, 'VmHWM')} MB`;
}
