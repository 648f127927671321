import type { Command } from 'commander';
import { ApiError, type Case, type Client, paginate } from '../../client/index.ts';
import { count, repeated } from '../arguments.ts';
import { type FilterFlags, filterOf, withFilters } from '../mission-filter.ts';
import { note } from '../output.ts';

export interface SourceFlags extends FilterFlags {
  set?: string[];
  id?: string[];
  limit?: number;
}

const DEFAULT_LIMIT = 50;

/** Adds the flags that choose cases from a running Godwit. */
export function withSources(command: Command): Command {
  return withFilters(command)
    .option('--limit <count>', `the newest this many that the filter matches; default: ${DEFAULT_LIMIT}`, count)
    .option('--id <id>', 'this mission; may be repeated', repeated)
    .option('--set <name>', 'the saved cases of this set; may be repeated', repeated);
}

function isFiltered(flags: SourceFlags): boolean {
  return flags.limit !== undefined || Object.values(filterOf(flags)).some((value) => value !== undefined);
}

export function namesSource(flags: SourceFlags): boolean {
  return Boolean(flags.set ?? flags.id) || isFiltered(flags);
}

/** A mission that is chosen twice gives one case. One that a filter matches, and that cannot be a case, is left out aloud. */
export async function fetchCases(client: Client, flags: SourceFlags, redact: boolean): Promise<Case[]> {
  const cases = new Map<string, Case>();
  for (const set of flags.set ?? []) {
    let saved = 0;
    for await (const { id, missionId } of paginate((cursor) => client.cases.list({ set, cursor }))) {
      cases.set(missionId, await client.cases.get(id, { redact }));
      saved++;
    }
    if (saved === 0) throw new Error(`No case is saved in the set ${set}. "godwit cases" lists them.`);
  }
  for (const id of flags.id ?? []) if (!cases.has(id)) cases.set(id, await client.cases.of(id, { redact }));
  if (!isFiltered(flags)) return [...cases.values()];

  const { limit = DEFAULT_LIMIT, agent, parent } = flags;
  const leftOut = new Map<string, number>();
  const leaveOut = (why: string) => leftOut.set(why, (leftOut.get(why) ?? 0) + 1);
  let found = 0;
  for await (const { id, parentId } of paginate((cursor) => client.missions.list({ ...filterOf(flags), cursor }))) {
    // A child is part of its parent's case.
    if (parentId && !agent && !parent) continue;
    if (found === limit) {
      note(`The filter matches more than these ${limit} newest missions: raise --limit to take them.`);
      break;
    }
    try {
      if (!cases.has(id)) cases.set(id, await client.cases.of(id, { redact }));
      found++;
    } catch (error) {
      if (!(error instanceof ApiError && [404, 409].includes(error.status))) throw error;
      leaveOut(error.message.replace(/^.*cannot be a case: /, '').replace(id, 'it'));
    }
  }
  for (const [why, many] of leftOut)
    note(`Left out ${many} ${many === 1 ? 'mission,' : 'missions, each'} because ${why}`);
  if (found === 0) throw new Error('The filter matches no mission that can be a case.');
  return [...cases.values()];
}
