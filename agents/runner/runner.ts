import { setImmediate as macrotask, setTimeout as sleep } from 'node:timers/promises';
import { throughJson } from '../../domain/base/json.ts';
import { checkpointOf, type Entry, type EntryOf, type Start, type StepRef } from '../../domain/ledger/entry.ts';
import { isOutcome, playsRole } from '../../domain/ledger/kinds.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import type { Block } from '../../domain/waits/block.ts';
import type { Agent } from '../agent.ts';
import type { Context } from '../context.ts';
import { divergence } from './divergence.ts';
import type { Setting } from './primitives.ts';
import { runProgram, undo } from './program.ts';
import type { Remote } from './remote.ts';
import { type Ending, type Read, Run } from './run.ts';

export interface RunnerOptions {
  /** Not needed once the mission is undoing its effects. */
  agent: Agent | undefined;
  manifest: Manifest;
  missionId: string;
  started: EntryOf<'started'>;
  /** Serves `ctx.ledger.read`. It reads only committed entries, so a replay gets the same answer. */
  read(filter: Read['filter']): Promise<Entry[]>;
  /** How long agent code may await something other than `ctx`. */
  stallTimeoutMs: number;
}

const MAX_READS = 100;

/** A framework is assumed to have requested all of its steps after 5 ticks of 4 ms without a new request. */
const QUIET = { ticks: 5, tickMs: 4 };

/**
 * Drives agent code from the ledger. Live and replayed entries take the same path: in order, one per macrotask. So
 * every promise that an entry can settle has settled before the next arrives, and a race always has the same winner.
 */
export class Runner {
  readonly #options: RunnerOptions;
  run: Run | undefined;
  /** Why the code cannot follow this ledger. Once it is set, nothing is delivered until the next checkpoint. */
  fault: Block | undefined;
  /** The step that the code did not ask for, if that is the fault. */
  divergedAt: string | undefined;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** Delivers the next entries, and resolves once the agent needs another entry or has returned. */
  async deliver(entries: Entry[]): Promise<void> {
    const latest = entries.findLastIndex(isStart);
    for (const entry of entries.slice(Math.max(latest, 0))) {
      if (isStart(entry)) this.fault = this.divergedAt = undefined;
      if (this.fault) return;
      if (isStart(entry)) await this.#begin(entry);
      else if (this.run && isAboutStep(entry)) await this.#follow(this.run, entry, entries);
    }
    const { run } = this;
    if (!run || this.fault) return;
    if (await this.#until(run, () => !run.idle))
      return run.unordered && entries.some(runsAgentCode) ? waitUntilQuiet(run) : undefined;
    const reason = `The agent awaited something other than ctx for ${this.#options.stallTimeoutMs} ms, and asked for no step.`;
    this.fault ??= { cause: 'stalled', reason };
  }

  /** Before the mission suspends: lets code in a host finish what it is doing, in case that asks for another step. */
  async rest(): Promise<void> {
    if (!this.run?.remote) return;
    this.run.remote.rest();
    await this.#quiet(this.run);
  }

  /** Cancels code that runs in a host. Code in this process needs no such call: it is garbage once it is dropped. */
  close(): void {
    this.run?.remote?.close();
  }

  async #begin(entry: Start): Promise<void> {
    const run = new Run(entry);
    const code = await this.#codeFrom(entry, run);
    if (!code) return;
    await macrotask();
    this.close();
    this.run = run;
    run.start(settingOf(this.#options), code);
    await this.#quiet(run);
  }

  async #codeFrom(entry: Start, run: Run): Promise<((ctx: Context) => Promise<Ending>) | undefined> {
    const { agent, started, manifest } = this.#options;
    if (entry.kind === 'undoing') return (ctx) => undo(ctx, entry.tasks);
    if (!agent) return undefined;
    const { program } = agent;
    const checkpoint = entry.kind === 'checkpoint' ? entry : undefined;
    if (!('connect' in program)) return (ctx) => runProgram(agent, program, ctx, started.input, checkpoint);
    const start = await program.connect(manifest);
    return (ctx) => {
      run.remote = start(ctx, started.input, () => run.onChange());
      return run.remote.ending;
    };
  }

  async #follow(run: Run, entry: Entry & StepRef, entries: Entry[]): Promise<void> {
    // Ignore the late result of a call that was abandoned before this run's checkpoint.
    if (checkpointOf(entry.step) < run.checkpoint) return;
    await this.#until(run, () => Boolean(run.request(entry.step) ?? run.ending));
    const request = run.request(entry.step);
    if (request?.ref.fingerprint !== entry.fingerprint) {
      if (!this.fault) this.divergedAt = entry.step;
      this.fault ??= divergence(run, entry, entries);
    } else if (isOutcome(entry)) {
      await macrotask();
      run.settle(entry);
      await this.#quiet(run);
    }
  }

  /** Lets the agent run until it needs another entry. Reads are answered here, so none can race with a step. */
  async #quiet(run: Run): Promise<void> {
    const deadline = Date.now() + this.#options.stallTimeoutMs;
    await macrotask();
    if (run.remote) await this.#hearFrom(run.remote);
    for (let count = 0, read = run.reads.shift(); read; count++, read = run.reads.shift()) {
      // Require a count as well as a time, since a single read can last through a database outage.
      if (count >= MAX_READS && Date.now() >= deadline) {
        const reason = 'The agent keeps reading its ledger or messages, which change only after a step. Use ctx.await.';
        this.fault = { cause: 'stalled', reason };
        return;
      }
      read.resolve(await this.#options.read(read.filter));
      await macrotask();
      if (run.remote) await this.#hearFrom(run.remote);
    }
  }

  async #hearFrom(remote: Remote): Promise<void> {
    const { stallTimeoutMs } = this.#options;
    if (this.fault || (await remote.idle(stallTimeoutMs))) return;
    this.fault = { cause: 'stalled', reason: `The agent ran for ${stallTimeoutMs} ms without waiting for a step.` };
  }

  /** Waits up to `stallTimeoutMs` for `reached`, since the code may be awaiting something else, such as an import. */
  async #until(run: Run, reached: () => boolean): Promise<boolean> {
    const deadline = Date.now() + this.#options.stallTimeoutMs;
    while (!reached()) {
      run.remote?.assertAlive();
      if (this.fault || Date.now() >= deadline) {
        await run.remote?.confirm();
        return false;
      }
      if (run.reads.length === 0) await nextChange(run, deadline - Date.now());
      await this.#quiet(run);
    }
    return true;
  }
}

function isStart(entry: Entry): entry is Start {
  return entry.kind === 'started' || playsRole(entry, 'checkpoint');
}

function runsAgentCode(entry: Entry): boolean {
  return isStart(entry) || isOutcome(entry);
}

/** A block's wait names a step but has no fingerprint, since the agent did not ask for it. */
function isAboutStep(entry: Entry): entry is Entry & StepRef {
  return (
    isOutcome(entry) || playsRole(entry, 'attempt') || (entry.kind === 'wait.opened' && Boolean(entry.fingerprint))
  );
}

function settingOf({ missionId: id, started, manifest }: RunnerOptions): Setting {
  const { threadId, requester, labels, budget, constraints, parent, thread = { earlier: [], open: [] } } = started;
  const given = { threadId, key: started.key, requester, labels, budget, constraints, thread };
  return { mission: throughJson({ id, ...given, parentId: parent?.id, createdAt: started.at }), manifest };
}

async function waitUntilQuiet(run: Run): Promise<void> {
  let quiet = 0;
  run.onChange = () => {
    quiet = 0;
  };
  for (let tick = 0; quiet++ < QUIET.ticks && tick < QUIET.ticks * 100 && !run.ending; tick++)
    await sleep(QUIET.tickMs);
}

function nextChange(run: Run, timeoutMs: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs);
    run.onChange = () => {
      clearTimeout(timer);
      resolve();
    };
  });
}
