// Every `status` entry is decided here. A mission is created `queued`, and an `ended` entry sets its last status.

import type { OpenChild } from '../mission/child.ts';
import { isMoving, type MissionStatus, type OpenStatus } from '../mission/mission.ts';
import { isSleep } from '../waits/wait.ts';
import type { Draft } from './entry.ts';
import { hasTrait } from './kinds.ts';
import type { MissionState } from './mission-state.ts';

/** What a worker knows from a replay, beyond the ledger. */
interface Activity {
  /** A call is in flight, due, or in a retry backoff. */
  calling: boolean;
  /** Of the children that the mission cannot go on without. */
  children: OpenChild[];
}

/** When a worker first takes a mission, and when a child is created, so that its start needs no entry in its parent. */
export function statusOnStart(current: MissionStatus): Draft[] {
  return current === 'queued' ? change(current, 'running') : [];
}

/** When the mission has something to do, but as many of its agent's missions are moving as may. */
export function statusWithoutSeat(current: MissionStatus, state: MissionState): Draft[] {
  return change(current, state.blocks.length > 0 ? 'blocked' : 'queued');
}

/** When a worker has nothing else to append. A mission that waits only for children takes their status. */
export function statusAtRest(current: MissionStatus, state: MissionState, { calling, children }: Activity): Draft[] {
  const moving = calling || children.some(({ status }) => isMoving(status));
  if (state.phase.name === 'paused') return change(current, 'paused');
  if (state.blocks.length > 0 || (!moving && children.some(({ status }) => status === 'blocked')))
    return change(current, 'blocked');
  if (moving || state.openWaits.length + children.length === 0) return change(current, 'running', state.quiet);
  const asleep = state.openWaits.every(isSleep) && children.every(({ quiet }) => quiet);
  // Nobody was told that it sleeps, so it is news that it now waits for something else.
  if (current === 'waiting' && state.quiet && !asleep) return [{ kind: 'status', status: 'waiting' }];
  return change(current, 'waiting', asleep);
}

/**
 * In the commit of a command, which cannot replay the agent. It says `running` at once, and the worker that is woken
 * corrects that. Otherwise a client that waits for the next stop would be told of the one that it has just ended.
 * `blocked` says that one of the mission's own blocks stays open.
 */
export function statusAfterCommand(current: MissionStatus, drafts: Draft[], blocked: boolean): Draft[] {
  if (drafts.some(({ kind }) => kind === 'ended' || kind === 'status')) return [];
  if (drafts.some(({ kind }) => kind === 'pause')) return change(current, 'paused');
  const resumes =
    current === 'paused'
      ? drafts.some(({ kind }) => kind === 'resume' || kind === 'cancel')
      : !blocked && drafts.some((draft) => hasTrait(draft, 'resumes'));
  const quiet = drafts.every((draft) => draft.kind === 'child' && draft.quiet);
  return resumes ? change(current, 'running', quiet) : [];
}

function change(current: MissionStatus, status: OpenStatus, quiet = false): Draft[] {
  return status === current ? [] : [{ kind: 'status', status, ...(quiet && { quiet }) }];
}
