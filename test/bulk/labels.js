import { expect, test } from 'vitest';
import { idsOf, statusOf } from '../api/support.js';
import { underBoth } from '../support/stack.js';

export function labelTests(stack) {
  test('by an agent and an operator are recorded, found and inherited, and never change', () =>
    underBoth(async (execution) => {
      const { missions } = stack.client;
      const mission = await stack.run(`sorter-${execution}`, {}, { labels: { run: execution } });
      const first = { run: execution, tier: 'gold', area: 'north' };
      expect(mission.labels).toEqual(first);

      const odd = { case: 'a:"b"\\\u0000é' };
      const label = (labels) => missions.label(mission.id, { labels });
      expect(await label({ ...odd, tier: 'gold' })).toMatchObject({ status: 'waiting', labels: { ...first, ...odd } });
      expect(await label(odd)).toMatchObject({ unchanged: true });
      await expect(label({ other: 'x', run: 'free' })).rejects.toMatchObject({ code: 'conflict' });
      const many = Object.fromEntries(Array.from({ length: 29 }, (_, n) => [`k${n}`, '']));
      await expect(label(many)).rejects.toMatchObject({ code: 'mission_full' });
      expect(await Promise.all([{}, { 'a:b': 'c' }].map((labels) => statusOf(label(labels))))).toEqual([422, 422]);
      // The previous release knows this kind of entry, so it goes on with the mission.
      expect(await stack.ledger(mission, 'event')).toMatchObject([{ by: 'admin', labels: odd }]);

      await missions.send(mission.id, 'go');
      const last = { ...first, ...odd };
      const ended = await stack.ended(mission);
      expect([ended.labels, ended.result]).toEqual([
        last,
        { first, refusal: 'conflict', last, given: { run: execution } },
      ]);
      await expect(label({ late: 'x' })).rejects.toMatchObject({ code: 'mission_ended' });

      const [child] = idsOf(await missions.list({ parentId: mission.id }));
      const filter = { label: [`run:${execution}`, 'area:north', `case:${odd.case}`] };
      expect(idsOf(await missions.list(filter))).toEqual([child, mission.id]);
      expect((await stack.ended(await missions.fork(mission.id))).labels).toEqual(last);
    }));
}
