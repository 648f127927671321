import { Problem } from '../../domain/base/problem.ts';
import { describeStarters, mayStart } from '../../domain/mission/manifest.ts';
import type { Trigger } from '../../domain/triggers/settings.ts';
import { chooseVersion } from '../missions/submit.ts';
import type { Database } from '../store/db/database.ts';
import { identify } from './commit.ts';

/** What would have a trigger's items refused. The API cannot check this at start-up, since workers publish the agents. */
export async function findFaults(db: Database, trigger: Trigger): Promise<string[]> {
  const faults = new Set<string>();
  for (const { start, agent = start } of trigger.rules) {
    try {
      const caller = await identify(db, trigger);
      const { manifest } = agent ? await chooseVersion(db, { agent }) : {};
      if (start && manifest && !mayStart(caller, manifest)) faults.add(describeStarters(manifest));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      faults.add(error.message);
    }
  }
  return [...faults];
}
