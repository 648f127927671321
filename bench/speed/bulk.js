// How long the list's filters and the list of threads take among many missions, a batch that retries many, and the audit export of many.
import { setTimeout as sleep } from 'node:timers/promises';
import { runCli } from '../../test/support/process.js';
import { startWorld } from '../../test/support/world.js';
import { keepBusy, megabytes, percentile, timed } from './figures.js';
import { deploy } from './servers.js';
import { storeCopies } from './stored-missions.js';

const [STORED, BLOCKED] = [100_000, 1000];
const [WARM_UP, REQUESTS] = [3, 60];
const TARGET_P95_MS = 100;

export const bulk = { filters, threads, batch, audit };

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

/** A value that few of the oldest missions have, and one that many have. */
const FILTERS = {
  status: [{ status: 'paused' }, { status: 'waiting' }],
  agent: [{ agent: 'retired' }, { agent: 'agent-1' }],
  version: [{ version: '0' }, { version: '1' }],
  key: [{ key: 'INV-7' }, { key: 'nightly' }],
  requester: [{ requester: 'rare' }, { requester: 'busy' }],
  label: [{ label: 'team:rare' }, { label: 'team:1' }],
  'from, to': [
    { from: daysAgo(91), to: daysAgo(89.99) },
    { from: daysAgo(60), to: daysAgo(30) },
  ],
  blocked: [{ blocked: 'outcome_unknown' }, { blocked: 'retries_spent' }],
  owner: [{ owner: 'role:legal' }, { owner: 'role:finance' }],
  overdue: [{ overdue: true, owner: 'role:legal' }, { overdue: true }],
  q: [{ q: 'INV-7' }, { q: 'invoice' }],
  'q, two words': [{ q: 'refund archive' }, { q: 'refund invoice' }],
  'q, old words': [{ q: 'muller' }, { q: 'oldcorp' }],
  combined: [
    { q: 'muller', status: 'waiting', agent: 'retired' },
    { q: 'invoice', blocked: 'retries_spent', from: daysAgo(60) },
  ],
};

async function deployFilled(teardown) {
  const deployment = await deploy(teardown);
  const { url, worker, run, sql } = deployment;
  const templates = [
    await run('blackbox', { kind: 'idempotent', steps: 1 }),
    await run('blackbox', { kind: 'gated', steps: 1, url }, 'waiting'),
    await run('blackbox', { kind: 'fragile', steps: 1, url: `${url}/absent` }, 'blocked'),
  ];
  // A worker would start a workflow for each open copy.
  await worker.stop();
  await storeCopies(sql, templates, STORED);
  return deployment;
}

/** The 95th percentile of a page of the default size through the HTTP route, one request at a time. */
async function filters(teardown) {
  const { sql, clientFor } = await deployFilled(teardown);
  const callers = {
    operator: await clientFor('olu', ['operator']),
    'busy member': await clientFor('busy', ['member']),
    'rare member': await clientFor('rare', ['member']),
  };
  const indexingMs = await timed(async () => {
    while ((await callers.operator.missions.list({ q: 'absent' })).incomplete) await sleep(1000);
  });
  // As autovacuum would within a minute.
  await sql('vacuum analyze');

  const table = {};
  for (const [name, values] of Object.entries(FILTERS)) {
    table[name] = {};
    for (const [who, client] of Object.entries(callers)) {
      for (const [index, filter] of values.entries())
        table[name][`${who}, ${index === 0 ? 'rare' : 'common'}`] = await measure(client.missions, filter);
    }
  }
  const cells = (row) => Object.entries(row).map(([column, { p95, found }]) => [column, `${p95} (${found})`]);
  console.table(Object.fromEntries(Object.entries(table).map(([name, row]) => [name, Object.fromEntries(cells(row))])));
  const slowest = Math.max(...Object.values(table).flatMap((row) => Object.values(row).map(({ p95 }) => p95)));
  if (slowest > TARGET_P95_MS) process.exitCode = 1;
  const verdict = `${slowest > TARGET_P95_MS ? 'misses' : 'meets'} the target of ${TARGET_P95_MS}`;
  return `p95 in ms (missions found): the slowest, ${slowest}, ${verdict}. Indexed in ${Math.round(indexingMs / 1000)} s`;
}

/** As `filters`, for the list of threads: its first page, and its second. */
async function threads(teardown) {
  const { sql, clientFor } = await deployFilled(teardown);
  const table = {};
  async function add(name, subject, change) {
    if (change) await sql(change);
    await sql('vacuum analyze missions, waits, entries');
    const { threads } = await clientFor(subject, ['member']);
    const { nextCursor: cursor } = await threads.list({ limit: 5 });
    table[name] = { first: (await measure(threads, {})).p95, later: (await measure(threads, { cursor })).p95 };
  }
  await add('10 missions', 'rare');
  await add('9,000 missions', 'busy');
  await add('all, a tenth open', 'job', "update missions set requester = 'job'");
  await add(
    'all, the newest 10,000 on one thread',
    'job',
    `update missions set thread_id = 'long' where position > ${0.9 * STORED}`,
  );
  console.table(table);
  return 'p95 in ms of a page of 100 threads, by how many of the missions the caller requested';
}

async function measure(resource, filter) {
  const times = [];
  while (times.length < WARM_UP + REQUESTS) times.push(await timed(() => resource.list(filter)));
  return { p95: Math.round(percentile(times.slice(WARM_UP), 0.95)), found: (await resource.list(filter)).items.length };
}

/** One command retries missions that an outage has blocked. Its worker is killed halfway, and another goes on. */
async function batch(teardown) {
  const { env, url, worker, spawn, run, sql } = await deploy(teardown);
  let down = true;
  const world = await startWorld(() => (down ? { status: 503 } : 'done'));
  teardown.add({ stop: async () => world.close() });
  let submitted = 0;
  const block = () => run('blackbox', { kind: 'fragile', steps: 1, url: world.url }, 'blocked');
  await keepBusy(20, () => submitted++ < BLOCKED, block);
  down = false;
  await spawn('worker');

  const args = [
    'batch',
    'retry',
    '--blocked',
    'retries_spent',
    '--reason',
    'It is back.',
    '--per-second',
    '1000',
    '--yes',
  ];
  const began = performance.now();
  const seconds = () => ((performance.now() - began) / 1000).toFixed(0);
  const killed = world.called(BLOCKED * 1.5).then(worker.kill);
  const { code, stdout, stderr } = await runCli(args, { GODWIT_URL: url, GODWIT_KEY: env.GODWIT_ADMIN_KEY });
  if (code !== 0) throw new Error(stdout + stderr);
  const commandSeconds = seconds();
  await killed;
  while ((await sql('select from missions where ended_at is null')).length > 0) await sleep(200);

  const [{ count }] = await sql(`select count(*)::int from missions where status = 'completed'
    and (select count(*) from entries where mission_id = id and kind = 'wait.decided') = 1`);
  if (count !== BLOCKED) throw new Error(`Only ${count} missions were retried once and completed.`);
  return `${count} retried once each in ${commandSeconds} s, and all completed after ${seconds()} s`;
}

/** The API's memory while it exports every mission's entries, at the start and at its highest. */
async function audit(teardown) {
  const { api, url, keyFor } = await deployFilled(teardown);
  const headers = { authorization: `Bearer ${await keyFor('ines', ['auditor'])}` };
  const began = performance.now();
  const [before, sizes] = [megabytes(api.pid, 'VmRSS'), []];
  let bytes = 0;
  for await (const piece of (await fetch(`${url}/v1/audit?format=csv`, { headers })).body) {
    bytes += piece.length;
    sizes.push(megabytes(api.pid, 'VmRSS'));
  }
  const [first, second] = [sizes.splice(0, sizes.length / 2), sizes].map((half) => Math.max(...half));
  const seconds = Math.round((performance.now() - began) / 1000);
  return `${Math.round(bytes / 1e6)} MB in ${seconds} s; the API went from ${before} MB to ${first} MB in the first half, and ${second} MB in the second`;
}
