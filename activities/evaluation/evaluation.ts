import type { Failure } from '../../domain/base/failure.ts';
import type { Asker, Playback } from '../../domain/evaluation/playback.ts';
import type { Pins } from '../cache/pins.ts';
import type { Spending } from './spending.ts';

/** An engine that has this cannot act: its calls and waits are answered from the record of a case. */
export interface Evaluation {
  /** A `read` tool or a `ctx.step` that the record does not answer is run. */
  liveReads: boolean;
  /** By the id of each run's root mission. */
  playbacks: Map<string, Playback>;
  spending: Spending;
}

export const NOT_RECORDED: Failure = {
  code: 'not_recorded',
  message: 'This is an evaluation, and its record has no such call, so the call was not made.',
};

export function askerOf({ id, started: { parent } }: Pins): Asker {
  return { lineage: [id, ...(parent?.ancestors ?? [])], child: parent?.step };
}

export function playbackOf({ playbacks }: Evaluation, { id, started: { parent } }: Pins): Playback {
  const playback = playbacks.get(parent?.ancestors.at(-1) ?? id);
  if (!playback) throw new Error(`Mission ${id} belongs to no run of this evaluation.`);
  return playback;
}
