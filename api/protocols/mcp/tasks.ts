import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { DetailedTask, Task, TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import { Problem } from '../../../domain/base/problem.ts';
import { Name } from '../../../domain/base/text.ts';
import { describeToProgram, type Standing } from '../../../domain/view/standing.ts';
import { cancelMission } from '../../../services/missions/controls.ts';
import { unless } from '../../auth/auth.ts';
import { explain } from '../../http/problems.ts';
import type { Exchange } from '../exchange.ts';
import { elicitationsOf, type Modes, takeElicited } from './elicitation.ts';
import { resultOf } from './results.ts';

/** A mission that waits for a person is polled less often than one that moves. */
const POLL_MS = { moving: 1000, waiting: 5000 };

/** A task is a mission, and lasts as long as that is kept. A mission that failed is a tool's error, and so `completed`. */
export function taskOf(standing: Standing): Task {
  const { missionId: taskId, status, waits, ending, createdAt, updatedAt: lastUpdatedAt } = standing;
  return {
    ...{ taskId, createdAt, lastUpdatedAt, ttlMs: null },
    status: !ending ? 'working' : status === 'cancelled' ? 'cancelled' : 'completed',
    statusMessage: status === 'completed' ? undefined : describeToProgram(standing),
    pollIntervalMs: waits.some(({ owners }) => owners) ? POLL_MS.waiting : POLL_MS.moving,
  };
}

/** The tasks that one request's caller may see. */
export function taskStore(exchange: Exchange, modes: Modes): TaskStore {
  const { services, views, request } = exchange;

  /** Undefined for a task that the caller may not see. */
  async function using<Result>(id: string, work: (standing: Standing) => Promise<Result>) {
    try {
      const standing = Name.safeParse(id).success && (await views.read(request.caller, id).catch(unless('not_found')));
      return standing ? await work(standing) : undefined;
    } catch (error) {
      throw toProtocolError(exchange, error);
    }
  }

  return {
    create: () => Promise.reject(new Error('A task is made by submitting its mission.')),

    get: (id) =>
      using(id, async (standing) => {
        const task = taskOf(standing);
        if (task.status === 'completed') return { ...task, result: await resultOf(exchange, standing) } as DetailedTask;
        const asked = elicitationsOf(standing, modes).map(({ wait, request }) => [wait.id, request]);
        const input = asked.length > 0 && { status: 'input_required', inputRequests: Object.fromEntries(asked) };
        return { ...task, ...input } as DetailedTask;
      }),

    async update(id, responses) {
      const found = await using(id, async (standing) => {
        for (const { id: key } of standing.waits)
          if (Object.hasOwn(responses, key))
            await takeElicited(exchange, standing, key, responses[key]).catch(unless('wait_settled'));
        return true;
      });
      return found ?? false;
    },

    async cancel(id) {
      const found = await using(id, async () => {
        await cancelMission(services.db, request.caller, id, { reason: 'Cancelled over MCP.' }).catch(
          unless('mission_ended'),
        );
        services.committed();
        return true;
      });
      return found ?? false;
    },
  };
}

/** The SDK would send the message of any error to the caller. */
export function toProtocolError({ request }: Exchange, error: unknown): ProtocolError {
  if (error instanceof ProtocolError) return error;
  const { code, message } = explain(error, request);
  const isOurs = !(error instanceof Problem) || code === 'unavailable';
  return new ProtocolError(isOurs ? ProtocolErrorCode.InternalError : ProtocolErrorCode.InvalidParams, message, {
    code,
  });
}
