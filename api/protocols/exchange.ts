import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Standing } from '../../domain/view/standing.ts';
import { authenticate } from '../auth/auth.ts';
import type { MissionViews } from '../routes/mission-views.ts';
import type { Services } from '../services.ts';

/** One request of a protocol's client. */
export interface Exchange {
  services: Services;
  views: MissionViews;
  request: FastifyRequest;
  reply: FastifyReply;
  /** From `holdOpen`. */
  hungUp: AbortSignal;
}

/** Fires after `ms`, or when the client hangs up. */
export function within({ hungUp }: Exchange, ms: number): AbortSignal {
  const controller = new AbortController();
  const timer = setTimeout(end, hungUp.aborted ? 0 : ms);
  function end() {
    clearTimeout(timer);
    controller.abort();
  }
  hungUp.addEventListener('abort', end);
  return controller.signal;
}

/** A mission's standing after a wait, which may have ended because the caller lost their access. */
export async function reread({ services, views, request, hungUp }: Exchange, id: string): Promise<Standing> {
  return views.read(hungUp.aborted ? await authenticate(services, request) : request.caller, id);
}
