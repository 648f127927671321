import { EventEmitter, once } from 'node:events';
import { describeErrors, fieldErrors, Problem } from '../../domain/base/problem.ts';
import {
  Listing,
  PROTOCOL,
  RunMessage,
  type Scope,
  type ScopeOwner,
  type Session,
} from '../../domain/hosts/protocol.ts';
import { TIMED_OUT, withTimeout } from '../timeout.ts';
import type { Channel } from './channel.ts';
import { Transfers } from './transfers.ts';

const PINGS_PER_TIMEOUT = 5;

interface Open {
  owner: ScopeOwner;
  transfers?: Transfers;
}

/** One connection to a host, and the runs and tool calls that are open on it. */
export class Connection implements Session {
  readonly channel: Channel;
  /** Called when the host says that it is about to stop. */
  onLeaving = () => {};
  readonly #scopes = new Map<unknown, Open>();
  readonly #events = new EventEmitter();
  #lastScope = 0;

  constructor(channel: Channel) {
    this.channel = channel;
    channel.onCall = (method, params) => this.receive(method, params);
    void channel.closed.then((down) => {
      for (const { owner } of this.#scopes.values()) owner.onLost?.(down);
      this.#events.emit('left');
    });
  }

  get runs(): number {
    return [...this.#scopes.values()].filter(({ owner }) => owner.onMessage).length;
  }

  async describe(): Promise<Listing> {
    const { data, error } = Listing.safeParse(await this.channel.request('describe', { protocol: PROTOCOL }));
    if (error) throw new Problem('invalid', `its listing is not valid: ${describeErrors(fieldErrors(error))}`);
    return data;
  }

  /** Closes the connection if the host sends nothing for this long. It counts pings, so this process may itself stall. */
  expectSignOfLife(timeoutMs: number): void {
    const { channel } = this;
    let [heard, missed] = [channel.heard, 0];
    const timer = setInterval(() => {
      [heard, missed] = [channel.heard, channel.heard === heard ? missed + 1 : 0];
      if (missed > PINGS_PER_TIMEOUT) void channel.close(`it sent nothing for ${timeoutMs} ms, its timeout.`);
      else channel.request('ping').catch(() => {});
    }, timeoutMs / PINGS_PER_TIMEOUT);
    void channel.closed.then(() => clearInterval(timer));
  }

  open(owner: ScopeOwner): Scope {
    const scope = ++this.#lastScope;
    const open: Open = { owner };
    this.#scopes.set(scope, open);
    return {
      request: async (method, params, timeoutMs) => {
        const asked = this.channel.request(method, { scope, ...params });
        const reply = await (timeoutMs ? withTimeout(timeoutMs, asked) : asked);
        if (reply !== TIMED_OUT) return reply;
        // A host that is frozen fails this too, and is then down.
        await this.channel.request('ping');
        throw new Error(`The host gave no answer to ${method} within ${timeoutMs} ms.`);
      },
      close: () => {
        if (!this.#scopes.delete(scope)) return;
        open.transfers?.abandon();
        if (owner.onMessage) this.channel.notify('run.close', { scope });
        this.#events.emit('left');
      },
    };
  }

  /** Closes the connection once no tool call is open on it. Its runs then start again elsewhere. */
  async retire(): Promise<void> {
    while (this.#scopes.size > this.runs) await once(this.#events, 'left');
    await this.channel.close('it was replaced.');
  }

  receive(method: string, params: Record<string, unknown>): unknown {
    if (method === 'host.leaving') return this.onLeaving();
    const open = this.#scopes.get(params.scope);
    if (method === 'file.read' || method === 'file.write') {
      if (!open?.owner.files) throw new Error('The run or the tool call is over.');
      open.transfers ??= new Transfers(open.owner.files);
      return method === 'file.read' ? open.transfers.read(params) : open.transfers.write(params);
    }
    const { data, error } = RunMessage.safeParse({ method, params });
    if (error) throw new Error(`${method}: ${describeErrors(fieldErrors(error))}`);
    return open?.owner.onMessage?.(data);
  }
}
