import type { Manifest } from '../../domain/mission/manifest.ts';
import type { Context } from '../context.ts';
import type { Ending } from './run.ts';

/**
 * Agent code that runs in another process. In this one, a macrotask shows that code has done all it can. A host must be
 * asked. A method rejects with `HostDown` if the host is lost before the code has ended.
 */
export interface Remote {
  readonly ending: Promise<Ending>;
  /** Resolves once the code has taken every outcome so far, and needs another. False if that takes over `timeoutMs`. */
  idle(timeoutMs: number): Promise<boolean>;
  /** Has the next `idle` also wait until the code's threads and sockets are quiet, which is too slow for every step. */
  rest(): void;
  /** Resolves if the host answers, which tells code that is stuck from a host that is frozen. */
  confirm(): Promise<void>;
  /** Throws if the host is known to be lost. */
  assertAlive(): void;
  /** Cancels the code, which can then ask for nothing more. */
  close(): void;
}

/** `onLost` is called if the host is lost while the code runs. */
export type StartRemote = (ctx: Context, input: unknown, onLost: () => void) => Remote;

/** The program of a hosted agent, which is a script. */
export interface Hosted {
  readonly host: string;
  /** Rejects with `HostDown` unless the host is up, and has this version. */
  connect(manifest: Manifest): Promise<StartRemote>;
}
