import type { Command } from 'commander';
import type { MissionFilter } from '../domain/mission/filter.ts';
import { repeated } from './arguments.ts';

export interface FilterFlags extends MissionFilter {
  agentVersion?: string;
  thread?: string;
  parent?: string;
  words?: string;
}

/** Adds the flags that choose missions, for the list and for a batch. */
export function withFilters(command: Command): Command {
  return command
    .option('--status <status>', 'only those with this status')
    .option('--agent <name>', 'only those of this agent')
    .option('--agent-version <version>', 'only those on this version')
    .option('--key <key>', 'only those with this business key')
    .option('--requester <subject>', 'only those of this requester')
    .option('--thread <id>', 'only those on this thread')
    .option('--parent <id>', 'only the children of this mission')
    .option('--label <key:value>', 'only those with this label; may be repeated', repeated)
    .option('--from <time>', 'only those created then or later: 2026-03-01 or 2026-03-01T09:00:00Z')
    .option('--to <time>', 'only those created before then')
    .option('--blocked <cause>', 'only those blocked for this cause, such as retries_spent')
    .option('--owner <owner>', 'only those that wait for user:ID or role:NAME')
    .option('--overdue', 'only those with a wait that is past its deadline, reminded or escalated')
    .option('-q, --words <text>', 'only those with all of these words in their input');
}

export function filterOf(flags: FilterFlags): MissionFilter {
  const { status, agent, key, requester, label, from, to, blocked, owner, overdue } = flags;
  const { agentVersion: version, thread: threadId, parent: parentId, words: q } = flags;
  return { status, agent, version, key, requester, threadId, parentId, label, from, to, blocked, owner, overdue, q };
}
