import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseConfig } from '../../runtime/config/load.ts';
import { stackFor, startStack } from '../support/stack.js';
import { gate } from '../support/world.js';
import { agents } from './agents.ts';
import { deliveriesOf, SECRET, startReceiver, until } from './support.js';

const types = ['wait.opened'];
const NEVER = new Promise(() => {});

describe.concurrent('a receiver that fails', () => {
  let stack;
  let receiver;
  /** How each webhook's receiver answers, by the label of the wait. */
  const answers = {};

  beforeAll(async () => {
    receiver = await startReceiver((hook) => answers[hook.event.wait?.label]?.[hook.path.split('/')[1]]?.(hook));
    const hook = (name, more) => ({ name, url: `${receiver.url}/${name}`, secret: SECRET, types, ...more });
    const webhooks = [
      hook('quick', { retry: { attempts: 3, backoff: '10ms' } }),
      hook('patient', { retry: { backoff: '1h' }, timeout: '80s' }),
      // On a busy machine any try may take this long, so it hears of no wait that is only opened.
      hook('hasty', { retry: { attempts: 1 }, timeout: '2s', types: ['wait.settled'] }),
      hook(undefined, { url: `${receiver.url.replace('//', '//me:marker-password@')}/coy/marker-path?key=marker-key` }),
    ];
    stack = await startStack({ agents, config: { webhooks } });
  });
  afterAll(async () => {
    receiver.close();
    await stack.stop();
  });

  async function open(label, answer) {
    answers[label] = answer;
    const mission = await stack.run('asker-blackbox', { kind: 'answer', label });
    const list = async (status) => (await stack.client.deliveries.list({ missionId: mission.id, status })).items;
    return {
      mission,
      list,
      /** The delivery of a route, once it has had this many tries. */
      tried: (route, attempts = 1) =>
        until(async () => (await list()).find((each) => each.route.startsWith(route) && each.attempts >= attempts)),
      hooks: (route) =>
        receiver.all.filter(({ path, event }) => path === `/${route}` && event.missionId === mission.id),
    };
  }
  const minutesTo = ({ nextAttemptAt }) => Math.round((Date.parse(nextAttemptAt) - Date.now()) / 600_000) * 10;

  test('is sent the same id and body until its attempts are spent, and again when an operator says so', async () => {
    let status = 500;
    const { mission, tried, list, hooks } = await open('spent', { quick: () => ({ status, body: 'nul \0 here' }) });
    const failed = await tried('quick', 3);
    expect(await list('failed')).toEqual([failed]);
    expect(failed).toMatchObject({ attempts: 3, lastError: 'The server answered 500: nul \0 here' });
    expect((await stack.cli('deliveries', '--status', 'failed', '--mission', mission.id)).stdout).toMatch(
      new RegExp(`${failed.id} +wait.opened +quick +failed +3 +The server answered 500`),
    );

    await stack.client.waits.decide(mission.waits[0].id, { decision: 'answer', value: 1 });
    status = 200;
    expect(await stack.cli('deliveries', 'retry', failed.id)).toMatchObject({ code: 0 });
    expect(await tried('quick', 4)).toMatchObject({ status: 'delivered' });
    const tries = hooks('quick').map(({ headers, raw }) => [headers['webhook-id'], raw]);
    expect(tries).toEqual(Array(4).fill([failed.id, tries[0][1]]));
    await expect(stack.client.deliveries.retry(failed.id)).rejects.toMatchObject({ status: 409 });
  });

  test('is left alone for twice as long each time, or for as long as it asks', async () => {
    const { tried } = await open('backoff', {
      patient: () => ({ status: 404 }),
      quick: () => ({ status: 502, headers: { 'retry-after': '1800' } }),
    });
    expect(minutesTo(await tried('quick'))).toBe(30);
    const pauses = [];
    for (const attempts of [1, 2, 3]) {
      const delivery = await tried('patient', attempts);
      pauses.push(minutesTo(delivery));
      await stack.client.deliveries.retry(delivery.id);
    }
    expect(pauses).toEqual([60, 120, 180]);
  });

  test('is not followed elsewhere, is not waited for past its timeout, and is not retried once it is gone', async () => {
    const { mission, tried, hooks } = await open('odd', {
      patient: () => ({ status: 307, headers: { location: '/elsewhere' } }),
      hasty: () => NEVER,
      quick: () => ({ status: 410 }),
    });
    expect(await tried('patient')).toMatchObject({ status: 'pending', lastError: expect.stringContaining('redirect') });
    await stack.answer(mission, 'yes');
    expect(await tried('hasty')).toMatchObject({ status: 'failed', lastError: 'No answer came in 2s.' });
    expect(await tried('quick')).toMatchObject({ status: 'failed', attempts: 1 });
    expect(hooks('elsewhere')).toEqual([]);
  });

  test('holds up no other receiver, and no mission', async () => {
    const freed = gate();
    const { mission, tried, list } = await open('hung', { patient: () => freed.opened });
    expect(await tried('quick')).toMatchObject({ status: 'delivered' });
    expect(await stack.answer(mission, 'yes')).toMatchObject({ status: 'completed' });
    expect(await list('pending')).toContainEqual(expect.objectContaining({ route: 'patient', attempts: 0 }));
    freed.open();
    expect(await tried('patient')).toMatchObject({ status: 'delivered', attempts: 1 });
  });

  test('shows none of its credentials, even if it echoes them', async () => {
    const coy = ({ path, headers }) => ({ status: 401, body: `${path} ${headers.authorization} ${SECRET}` });
    const delivery = await (await open('echo', { coy })).tried('127.0.0.1');
    expect(delivery.lastError).toBe('The server answered 401: [redacted][redacted] [redacted] [redacted]');
    expect(JSON.stringify(await stack.sql('select * from deliveries'))).not.toContain('marker');
  });
});

test.concurrent('a worker killed in mid-delivery loses none', async (context) => {
  const receiver = await startReceiver(() => (receiver.all.length === 1 ? NEVER : undefined));
  context.onTestFinished(receiver.close);
  const modules = [fileURLToPath(new URL('agents.ts', import.meta.url))];
  const webhook = { url: receiver.url, secret: SECRET };
  const config = { modules, webhooks: [{ ...webhook, timeout: '3s' }] };
  const stack = await stackFor(context, { agents, config, worker: false });
  const worker = await stack.spawn('worker');
  const mission = await stack.run('echo-blackbox', 'Hello.');
  await receiver.got(() => true);
  await worker.kill();

  // The short timeout was for a short lease. Here it could cut off a try on a busy machine, which would be repeated.
  await stack.startWorker({ config: { modules, webhooks: [{ ...webhook, timeout: '80s' }] } });
  const deliveries = await deliveriesOf(stack, mission);
  expect(deliveries.map(({ status }) => status)).toEqual(['delivered', 'delivered']);
  const [cutOff, ...rest] = receiver.all.map(({ event }) => event);
  expect(rest).toContainEqual(cutOff);
  expect(rest.map(({ status }) => status).sort()).toEqual(['completed', 'running']);
});

test.concurrent('nothing piles up: not unwanted posts, old deliveries, or those of a removed webhook', async (context) => {
  const stack = await stackFor(context, { agents });
  const mission = await stack.run('echo-blackbox', 'Hello.');
  expect(await deliveriesOf(stack, mission)).toEqual([]);

  await stack.worker.stop();
  const aged = ['delivered 8d', 'delivered 6d', 'skipped 8d', 'failed 31d', 'failed 29d', 'pending 1h'];
  await stack.sql(
    `insert into deliveries (id, tenant, mission_id, seq, type, route, recipient, status, due_at)
     select id, 'default', $1, 2, 'mission.status', 'removed', '', split_part(id, ' ', 1), now() - split_part(id, ' ', 2)::interval
     from unnest($2::text[]) as id`,
    [mission.id, aged],
  );
  await (await stack.startWorker()).stop();
  const { items, nextCursor } = await stack.client.deliveries.list({ limit: 2 });
  expect([...items, ...(await stack.client.deliveries.list({ cursor: nextCursor })).items]).toMatchObject([
    { id: 'pending 1h', status: 'failed', lastError: 'No worker has this route in its configuration.' },
    { id: 'failed 29d' },
    { id: 'delivered 6d' },
  ]);
});

const hook = { url: 'http://127.0.0.1/hook', secret: SECRET };
const mail = { url: 'smtp://127.0.0.1:25', from: 'godwit@example.com' };

test.each([
  [{ webhooks: [{ ...hook, url: 'hooks.example' }] }, 'webhooks.0.url: must be an http'],
  [{ webhooks: [{ ...hook, secret: 'whsec_not base64' }] }, 'webhooks.0.secret: must be base64'],
  [{ webhooks: [{ ...hook, secret: ' ' }] }, 'webhooks.0.secret: must not be empty'],
  [{ webhooks: [{ ...hook, types: ['wait.open'] }] }, 'webhooks.0.types.0'],
  [{ webhooks: [{ ...hook, name: 'mail' }] }, 'webhooks.0.name: is taken'],
  [{ webhooks: [hook, hook] }, 'webhooks.1.name: must set it apart from webhooks.0'],
  [{ mail: { ...mail, url: 'smtp://me:pw@127.0.0.1' } }, 'mail.url: must read smtp://HOST:PORT'],
  [{ mail: { ...mail, from: 'Godwit' } }, 'mail.from: must be one address'],
  [{ mail: { ...mail, user: 'me' } }, 'mail: needs both user and password'],
])('a wrong setting is refused by its path (%#)', (config, message) => {
  expect(() => parseConfig(config, {})).toThrow(message);
});
