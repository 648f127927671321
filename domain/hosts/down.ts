/** A host's process has died, or cannot be reached. That counts as a crash: it is no step's outcome and no agent's error. */
export class HostDown extends Error {
  override readonly name = 'HostDown';
  readonly host: string;
  readonly reason: string;
  /** When this worker last had the host. Undefined if the host died during this very work, which may be what killed it. */
  readonly since: number | undefined;

  constructor(host: string, reason: string, since?: number) {
    super(`The host ${host} is down: ${reason}`);
    this.host = host;
    this.reason = reason;
    this.since = since;
  }
}

/** For a `catch` that would otherwise record the error. */
export function throwIfHostDown(error: unknown): void {
  if (error instanceof HostDown) throw error;
}
