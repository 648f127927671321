import {
  type CallToolRequestParams,
  type CallToolResult,
  type ElicitRequest,
  inputRequired,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { z } from 'zod';
import { parseJson } from '../../../domain/base/json.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { Name } from '../../../domain/base/text.ts';
import { questionsIn, type Standing } from '../../../domain/view/standing.ts';
import { type Exchange, reread, within } from '../exchange.ts';
import { type Acted, act } from './act.ts';
import { elicitationsOf, type Modes, takeElicited } from './elicitation.ts';
import { resultOf } from './results.ts';
import { taskOf } from './tasks.ts';

export interface Client {
  modes: Modes;
  /** Set for a client of a 2025 revision, which is asked inside the call's own stream. */
  elicit?(id: string, request: ElicitRequest, context: ServerContext): Promise<void>;
}

/** A client with tasks loses nothing by getting one early, and can then survive a broken connection. */
const TASK_AFTER_MS = 5000;

/** It names the mission and the waits that were put to the user. Access is checked again, so it needs no signature. */
const RequestState = z.strictObject({ missionId: Name, asked: z.record(z.string(), Name) });

/** Acts, and then follows the mission until it ends, needs a person, or has taken too long for a call. */
export async function callTool(
  exchange: Exchange,
  client: Client,
  params: CallToolRequestParams,
  context: ServerContext,
) {
  const state = context.mcpReq.requestState();
  const acted = state === undefined ? await act(exchange, params) : await goOn(exchange, state, context);
  if ('content' in acted) return acted;

  const asTask = acted.mayBeTask && declaresTasksExtension(context);
  const standing = await follow(exchange, client, acted, asTask, context);
  if (asTask && !standing.ending) return { resultType: 'task', content: [], ...taskOf(standing) } as CallToolResult;
  const asked = client.elicit || !acted.asks ? [] : toAsk(standing, client, acted);
  if (asked.length === 0) return resultOf(exchange, standing);

  const keyed = asked.map(({ wait, request: { method, params } }, index) => ({
    key: asked.findIndex((other) => other.wait.label === wait.label) === index ? wait.label : wait.id,
    id: wait.id,
    request: { method, params: { ...params, message: [acted.refusal, params.message].filter(Boolean).join('\n') } },
  }));
  return inputRequired({
    inputRequests: Object.fromEntries(keyed.map(({ key, request }) => [key, request])),
    requestState: JSON.stringify({
      missionId: standing.missionId,
      asked: Object.fromEntries(keyed.map(({ key, id }) => [key, id])),
    }),
  });
}

function toAsk(standing: Standing, { modes }: Client, { passed = [] }: Acted) {
  return elicitationsOf(standing, modes).filter(({ wait }) => !passed.includes(wait.id));
}

/** Takes the responses that a repeated call brings. */
async function goOn(exchange: Exchange, state: unknown, { mcpReq }: ServerContext): Promise<Acted> {
  const { data } = RequestState.safeParse(parseJson(String(state)));
  if (!data) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'This requestState is not one of this server.');
  const standing = await exchange.views.read(exchange.request.caller, data.missionId);
  const acted: Acted = { missionId: data.missionId, asks: true, passed: [] };
  for (const [key, id] of Object.entries(data.asked)) {
    const response = mcpReq.inputResponses?.[key];
    if (response === undefined) continue;
    try {
      const recorded = await takeElicited(exchange, standing, id, response);
      acted.passed?.push(id);
      // The user has gone to the portal, so the call waits for what they do there.
      acted.outlasts ||= !recorded && Object(response).action === 'accept';
    } catch (error) {
      if (!(error instanceof Problem) || !['invalid', 'wait_settled'].includes(error.code)) throw error;
      if (error.code === 'invalid') acted.refusal = `That answer was not taken. ${error.message}`;
    }
  }
  return acted;
}

async function follow(
  exchange: Exchange,
  client: Client,
  acted: Acted,
  asTask: boolean | undefined,
  context: ServerContext,
) {
  const { missionId, after, outlasts } = acted;
  const { views, request, services } = exchange;
  const { wait } = services.protocols.mcp;
  const progressToken = context.mcpReq._meta?.progressToken;
  let progress = 0;
  async function report(message: string) {
    if (progressToken === undefined) return;
    await context.mcpReq.notify({
      method: 'notifications/progress',
      params: { progressToken, progress: ++progress, message },
    });
  }
  if (acted.now) return views.read(request.caller, missionId);

  await report(`Mission ${missionId} is under way.`);
  const elicited = new Set<string>();
  const signal = within(exchange, asTask ? Math.min(wait, TASK_AFTER_MS) : wait);
  for await (const event of views.follow(request.caller, missionId, signal, after)) {
    if (event.kind === 'end') return event.standing;
    if (event.kind === 'progress') await report(event.text);
    if (event.kind === 'call') await report(`${event.name} ${event.error === undefined ? 'is done' : 'failed'}.`);
    if (event.kind !== 'standing') continue;
    const { standing, resting } = event;
    await report(standing.text);
    if (!resting) continue;
    const asked = acted.asks ? toAsk(standing, client, acted) : [];
    if (client.elicit && asked.length > 0) {
      for (const { wait, request } of asked.filter(({ wait }) => !elicited.has(wait.id))) {
        elicited.add(wait.id);
        await client.elicit(`${missionId} ${wait.id}`, request, context);
      }
      continue;
    }
    const needsCaller = asked.length > 0 || questionsIn(standing).some(({ id }) => !acted.passed?.includes(id));
    const needsPerson = standing.status === 'paused' || standing.waits.some(({ owners }) => owners);
    if (asTask || needsCaller || (needsPerson && !outlasts)) return standing;
  }
  return reread(exchange, missionId);
}
