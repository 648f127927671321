import { paginate } from 'godwit/client';
import { expect, test } from 'vitest';
import { titleOf } from '../../domain/threads/summary.ts';
import { collect, idsOf, problemOf, statusOf } from '../api/support.js';
import { newPeople } from './support.js';

const allOf = (client, limit) => collect(paginate((cursor) => client.threads.list({ cursor, limit })));

/** Ended copies of a mission for one requester, a second apart, the nth on the thread that the SQL `thread` names. */
function storeCopies(stack, { id }, requester, count, thread) {
  return stack.sql(
    `with copies as (
      insert into missions (id, tenant, agent, version, manifest, execution, thread_id, requester, readers, labels, status,
        head, budget, ended_at)
      select $2 || n, tenant, agent, version, manifest, execution, ${thread}, $2, '{}', '{}', 'completed', 1, budget,
        now() - interval '1 day' + n / 2 * interval '1 second'
      from missions, generate_series(1, $3::int) as n where id = $1 order by n returning id
    )
    insert into entries (mission_id, seq, kind, at, body, marked)
    select copies.id, seq, kind, at, body, marked from copies, entries where mission_id = $1 and seq = 1`,
    [id, requester, count],
  );
}

/** They run from messages.test.js, to share its stack. */
export function listTests(stackOf) {
  test("has only the caller's own, latest activity first, with what each open request waits for", async () => {
    const stack = stackOf();
    const { ann, max } = await newPeople(stack);
    const gated = await ann.start('Buy a\n  desk', 'gated-blackbox');
    const asker = await ann.start('Book leave', 'asker-blackbox');
    const { items } = await ann.threads.list();
    expect(items).toMatchObject([
      { id: asker.threadId, open: [{ missionId: asker.id, waits: [{ kind: 'answer', yours: true }] }] },
      { id: gated.threadId, title: 'Buy a desk', agent: 'gated-blackbox', channel: 'gated-blackbox' },
    ]);
    const [{ id, deadline }] = gated.waits;
    expect(items[1].open).toEqual([
      {
        ...{ missionId: gated.id, agent: 'gated-blackbox', status: 'waiting' },
        standing: expect.stringContaining('Max Lindqvist'),
        waits: [{ id, kind: 'approval', owners: [`user:${max.id}`], deadline, yours: false }],
      },
    ]);
    expect(await ann.threads.get(gated.threadId)).toEqual(items[1]);
    expect(idsOf(await ann.waits.list({ threadId: gated.threadId }))).toEqual([id]);

    // Neither owning a wait nor being an admin makes it theirs.
    expect(await allOf(max)).toEqual([]);
    expect((await allOf(stack.client)).map((thread) => thread.id)).not.toContain(gated.threadId);
    for (const other of [max, stack.client]) expect(await statusOf(other.threads.get(gated.threadId))).toBe(404);

    await max.waits.decide(id, { decision: 'approve' });
    await stack.ended(gated);
    expect(await allOf(ann, 1)).toMatchObject([{ id: gated.threadId, open: [] }, { id: asker.threadId }]);
    expect(await problemOf(stack.fetch('/v1/threads?cursor=12'))).toMatchObject({ errors: [{ field: 'cursor' }] });
  });

  test('gives each thread once across pages, however its missions interleave', async () => {
    const stack = stackOf();
    const { ann, max } = await newPeople(stack);
    const template = await max.start('Hello', 'echo-blackbox');
    // The newest 100 are on one thread, and the rest take turns on seven. Pairs have the same time.
    await storeCopies(stack, template, ann.id, 170, "case when n > 70 then 'long' else 't' || n % 7 end");
    const expected = ['long', 't0', 't6', 't5', 't4', 't3', 't2', 't1'];
    for (const limit of [1, 3, 100]) expect((await allOf(ann, limit)).map(({ id }) => id)).toEqual(expected);
  });

  test('ends a page before 8 MB of requests', async () => {
    const stack = stackOf();
    const { ann, max } = await newPeople(stack);
    await storeCopies(stack, await max.start('Hello', 'echo-blackbox'), ann.id, 3, "'large' || n");
    const padding = "update entries set body = body || repeat(' ', 3000000) where mission_id = any($1)";
    await stack.sql(padding, [[1, 2, 3].map((n) => ann.id + n)]);
    const first = await ann.threads.list();
    expect(idsOf(first)).toEqual(['large3', 'large2']);
    expect(await ann.threads.list({ cursor: first.nextCursor })).toMatchObject({
      items: [{ id: 'large1', title: 'Hello' }],
      nextCursor: null,
    });
  });

  test('titles a request of several fields in words, and keeps typed JSON as it is', () => {
    expect(titleOf({ item: 'two desks', amount: 500 })).toBe('item: two desks, amount: 500');
    expect(titleOf({ goal: '{"a":1}' })).toBe('{"a":1}');
    expect(titleOf({ goal: 'word '.repeat(100) })).toHaveLength(200);
  });
}
