import { isDeepStrictEqual } from 'node:util';
import { LiveMission } from '../../activities/cache/live-mission.ts';
import type { Pins } from '../../activities/cache/pins.ts';
import type { Snapshot } from '../../activities/cache/replica.ts';
import type { Engine } from '../../activities/engine.ts';
import type { Ending, Run } from '../../agents/runner/run.ts';
import { contrast } from '../../domain/base/contrast.ts';
import { type Clock, withFakeGlobals } from './clock.ts';
import { Distortion, SHIFTS } from './distortion.ts';

/** An agent diverged on replay, as it would after a crash or a wait. */
class ReplayError extends Error {
  override readonly name = 'ReplayError';
}

/** A replay may take this long, plus twice the live run's time, to request a step. */
const STALL_MARGIN_MS = 1000;

/** A mission that is also replayed under shifted clocks and random numbers, and fails the test if a replay differs. */
export class ReplayedMission extends LiveMission {
  /** Real time spent running the agent. */
  #busyMs = 0;
  #checkedHead = 0;
  readonly #clock: Clock;

  constructor(engine: Engine, pins: Pins, clock: Clock) {
    super(engine, pins);
    this.#clock = clock;
  }

  /**
   * A replay covers every step since the last checkpoint. So it is enough to replay before a checkpoint or the end, and
   * when the agent needs a call or a wait to continue.
   */
  override update(...[decide, options]: Parameters<LiveMission['update']>): Promise<boolean> {
    let since = performance.now();
    return super.update(async (snapshot) => {
      this.#busyMs += performance.now() - since;
      if (snapshot.run?.ending) await this.#check(snapshot);
      const drafts = await decide(snapshot);
      if (Array.isArray(drafts) && drafts.length === 0) await this.#check(snapshot);
      since = performance.now();
      return drafts;
    }, options);
  }

  async #check({ run, head, manifest }: Snapshot): Promise<void> {
    if (!run || head === this.#checkedHead) return;
    const { settings } = this.engine;
    const stallTimeoutMs = Math.min(settings.stallTimeoutMs, Math.round(STALL_MARGIN_MS + 2 * this.#busyMs));
    const engine = { ...this.engine, settings: { ...settings, stallTimeoutMs } };

    for (const shift of [0, ...SHIFTS]) {
      const globals = new Distortion(this.#clock, shift);
      const again = new LiveMission(engine, this.pins);
      const replay = await withFakeGlobals(globals, () => again.replayAndRead((snapshot) => snapshot));
      await again.release();
      if (replay.head !== head) return;
      const difference = replay.fault?.reason ?? (replay.run && compare(run, replay.run));
      if (difference) throw new ReplayError(`${manifest.name} does not replay. ${difference}\n${advice(globals)}`);
      if (globals.readings.size === 0) break;
    }
    this.#checkedHead = head;
  }
}

/** Ignores pending steps that only one run has requested, which may be timing. They are checked once recorded. */
function compare(live: Run, replay: Run): string | undefined {
  for (const { ref, input } of live.pending) {
    const again = replay.request(ref.step);
    if (again && again.ref.fingerprint !== ref.fingerprint)
      return `The input of step ${ref.step} differs: ${contrast(input, again.input, 'input')}.`;
  }
  if (!live.ending || live.pending.length > 0) return undefined;
  const [extra] = replay.pending;
  if (extra) return `On replay it asked for step ${extra.ref.step}, which it had returned without.`;
  const [before, after] = [visible(live.ending), replay.ending && visible(replay.ending)];
  if (isDeepStrictEqual(before, after)) return undefined;
  const what = 'state' in before ? `The state for checkpoint ${live.checkpoint + 1}` : 'The way that it ends';
  return `${what} differs: ${contrast(before, after, '')}.`;
}

function visible(ending: Ending): object {
  return 'error' in ending ? { error: { ...ending.error, stack: undefined } } : ending;
}

function advice({ readings }: Distortion): string {
  const found = [...readings].map((reading) => `It reads ${reading}\n`).join('');
  return `${found}Use ctx.now(), ctx.random() and ctx.uuid(), and put whatever else can change in ctx.step or a tool.`;
}
