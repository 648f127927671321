import { createHash } from 'node:crypto';
import { paginate } from 'godwit/client';
import { describe, expect, test } from 'vitest';
import { collect, idsOf, problemOf, sharedStack, statusOf } from './support.js';

const stack = sharedStack();
const run = async (client, agent) => client.missions.get((await client.missions.submit({ agent })).id, { wait: 60 });
const raise = { decision: 'answer', value: { action: 'raiseBudget', budget: { toolCalls: 1 } } };
const giveUp = { decision: 'answer', value: { action: 'giveUp' } };

/** What each way of reading a mission, and its wait if it has one, gives this caller. */
async function sight({ missions, waits }, { id, waits: [wait] }) {
  const listed = async (page, wanted) => (idsOf(await page).includes(wanted) ? 'ok' : 404);
  const reads = [missions.get(id), missions.get(id, { wait: 1 }), missions.ledger(id), missions.checkpoints(id)];
  const events = missions.events(id);
  const seen = await Promise.all([
    ...[...reads, events.next().then(() => events.return())].map(statusOf),
    listed(missions.list(), id),
    ...(wait ? [statusOf(waits.get(wait.id)), listed(waits.list({ missionId: id }), wait.id)] : []),
  ]);
  return [...new Set(seen)];
}

describe('who may', () => {
  test('see a mission: its requester, operators and admins, in its tenant only', async () => {
    const mission = await run(await stack.as('ada'), 'broke');
    expect(mission).toMatchObject({ requester: 'ada', status: 'blocked' });
    for (const [seen, ...caller] of [
      ['ok', 'ada', []],
      ['ok', 'olu', ['operator']],
      ['ok', 'root', ['admin']],
      [404, 'ben', ['member', 'finance', 'channel']],
      [404, 'ada', ['member', 'operator', 'admin'], 'acme'],
    ]) {
      expect(await sight(await stack.as(...caller), mission), caller.join(' ')).toEqual([seen]);
    }
  });

  test('start and read an agent follows its access', async () => {
    const callers = [stack.as('hana', ['hr']), stack.as('cleo', []), stack.as('root', ['admin'])];
    const [hr, cleo, admin] = await Promise.all(callers);
    const [finance, member] = await Promise.all([stack.as('fay', ['finance']), stack.as('ben')]);
    const starts = [hr, cleo, admin, finance, member].map((client) => statusOf(run(client, 'payroll')));
    expect(await Promise.all(starts)).toEqual(['ok', 'ok', 'ok', 403, 403]);
    expect(await statusOf(run(hr, 'broke'))).toBe(403);

    const mission = await run(hr, 'payroll');
    expect(await sight(finance, mission)).toEqual(['ok']);
    expect(await sight(cleo, mission)).toEqual([404]);
    expect(await sight(await stack.as('fay', ['finance'], 'acme'), mission)).toEqual([404]);

    const names = async (client) => (await client.agents.list()).items.map(({ name }) => name);
    expect([await names(hr), await names(finance)]).toEqual([['payroll'], ['payroll']]);
    expect(await names(member)).not.toContain('payroll');
    expect((await member.agents.list()).items.find(({ name }) => name === 'echo')).toMatchObject({
      current: true,
      inputSchema: { required: ['text'] },
    });
  });
});

describe('a key', () => {
  test.each([undefined, 'Bearer', 'Bearer gw_unknown', 'Basic YTpi'])('of "%s" gets 401', async (authorization) => {
    const reply = await stack.fetch('/v1/missions', { key: null, headers: authorization && { authorization } });
    expect(reply.headers.get('www-authenticate')).toBe('Bearer');
    expect(await problemOf(reply)).toMatchObject({ status: 401, code: 'unauthenticated' });
  });

  test('is shown once, stored as a hash, and stops working when revoked', async () => {
    const { key, ...listed } = await stack.client.keys.create({ subject: 'kim', roles: ['member'] });
    const me = () => stack.fetch('/v1/me', { key });
    expect(await (await me()).json()).toEqual({ tenant: 'default', subject: 'kim', roles: ['member'] });
    expect(await collect(paginate((cursor) => stack.client.keys.list({ cursor, limit: 2 })))).toContainEqual({
      ...listed,
      lastUsedAt: expect.any(String),
    });
    const stored = JSON.stringify(await stack.sql('select * from keys'));
    expect(stored).toContain(createHash('sha256').update(key).digest('hex'));
    expect(stored).not.toContain(key.slice(3));

    const headers = { 'content-type': 'application/json' };
    expect((await stack.fetch(`/v1/keys/${listed.id}`, { method: 'DELETE', headers })).status).toBe(204);
    expect((await me()).status).toBe(401);
    expect(await statusOf(stack.client.keys.revoke(listed.id))).toBe(404);
  });

  test("is managed by its tenant's admins, and by those of the default tenant", async () => {
    const request = { subject: 'kim', roles: ['admin'] };
    const { id } = await stack.client.keys.create(request);
    const [operator, foreign] = await Promise.all([stack.as('olu', ['operator']), stack.as('zed', ['admin'], 'zeta')]);
    const manage = ({ keys }, tenant) =>
      Promise.all(
        [keys.create({ ...request, tenant }), keys.list({ tenant }), keys.revoke(id, { tenant })].map(statusOf),
      );
    expect(await manage(operator)).toEqual([403, 403, 403]);
    expect(await manage(foreign, 'default')).toEqual([403, 403, 403]);
    expect(await manage(foreign)).toEqual(['ok', 'ok', 404]);
    expect((await foreign.keys.list()).items.map(({ tenant }) => tenant)).toEqual(['zeta', 'zeta']);
    expect(await stack.client.keys.list({ tenant: 'zeta' })).toEqual(await foreign.keys.list());
  });
});

describe('a decision', () => {
  async function blocked() {
    const requester = await stack.as('ada');
    const mission = await run(requester, 'broke');
    return { requester, mission, id: mission.waits[0].id };
  }

  test('is taken only from an owner, and only once', async () => {
    const { requester, mission, id } = await blocked();
    const operator = await stack.as('olu', ['operator']);
    const others = [requester, await stack.as('ben'), await stack.as('olu', ['operator'], 'acme')];
    expect(await Promise.all(others.map(({ waits }) => statusOf(waits.decide(id, raise))))).toEqual([403, 404, 404]);
    const mine = async ({ waits }) => idsOf(await waits.list({ missionId: mission.id, mine: true, status: 'open' }));
    expect([await mine(requester), await mine(operator)]).toEqual([[], [id]]);

    expect(await operator.waits.decide(id, { ...raise, comment: 'Fine.' })).toMatchObject({
      status: 'answered',
      decisions: [{ by: 'olu', comment: 'Fine.' }],
    });
    expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: 'pong', waits: [] });
    expect(await mine(operator)).toEqual([]);
    await expect(operator.waits.decide(id, giveUp)).rejects.toMatchObject({ status: 409, code: 'wait_settled' });
  });

  test('that breaks the schema names the field and leaves the wait open', async () => {
    const { mission, id } = await blocked();
    const before = await stack.ledger(mission);
    for (const [field, body] of [
      ['decision', { decision: 'maybe' }],
      ['decision', { decision: 'approve' }],
      ['value', { decision: 'answer' }],
      ['value.action', { decision: 'answer', value: { action: 'retry' } }],
      ['value.budget', { decision: 'answer', value: { action: 'raiseBudget', budget: { toolCalls: 0 } } }],
    ]) {
      const problem = await problemOf(stack.fetch(`/v1/waits/${id}/decision`, { body }));
      expect(problem).toMatchObject({ status: 422, errors: [{ field }] });
    }
    expect(await stack.ledger(mission)).toEqual(before);
  });

  test('repeated with its key gets the same reply, and is recorded once', async () => {
    const { id } = await blocked();
    const decide = (body) => stack.client.waits.decide(id, body, { idempotencyKey: id });
    const [first, second] = await Promise.all([decide(raise), decide(raise)]);
    expect([second, first.decisions.length]).toEqual([first, 1]);
    await expect(decide(giveUp)).rejects.toMatchObject({ code: 'idempotency_mismatch' });
  });

  test('racing nineteen others through two API processes has one winner, which the mission obeys', async () => {
    const { mission, id } = await blocked();
    const clients = [stack.client, (await stack.startApi()).client];
    const bodies = Array.from({ length: 20 }, (_, n) => (n % 4 < 2 ? raise : giveUp));
    const decide = (body, n) =>
      clients[n % 2].waits.decide(id, body, { idempotencyKey: n % 3 ? `${id}${n}` : undefined });
    const statuses = await Promise.all(bodies.map((body, n) => statusOf(decide(body, n))));
    expect(statuses.toSorted()).toEqual([...Array(19).fill(409), 'ok']);

    const winner = bodies[statuses.indexOf('ok')];
    expect(await stack.settled(mission)).toMatchObject({ status: winner === raise ? 'completed' : 'failed' });
    expect(await stack.ledger(mission, 'wait.decided')).toMatchObject([winner]);
  });
});
