import {
  type CallToolRequestParams,
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import { Problem } from '../../../domain/base/problem.ts';
import { clip, Slug } from '../../../domain/base/text.ts';
import { readTraceparent } from '../../../domain/telemetry/traceparent.ts';
import { textOf } from '../../../domain/threads/thread.ts';
import { questionsIn, type Standing } from '../../../domain/view/standing.ts';
import { cancelMission } from '../../../services/missions/controls.ts';
import { submitMission } from '../../../services/missions/submit.ts';
import { answerQuestion } from '../../../services/protocols/answers.ts';
import { listMissions } from '../../../services/store/queries/missions.ts';
import type { Exchange } from '../exchange.ts';
import { parsed } from '../requests.ts';
import { take } from '../take.ts';
import { agentsOf, inputOf, OWN_TOOLS } from './tools.ts';

/** What a call did, and how its mission is then to be followed. */
export interface Acted {
  missionId: string;
  /** Default: from the present. */
  after?: number;
  /** Reply at once. */
  now?: boolean;
  mayBeTask?: boolean;
  /** Put its questions to the user. */
  asks?: boolean;
  /** Go on waiting while it waits for other people. */
  outlasts?: boolean;
  /** The waits that the user has responded to, which are not put to them again. */
  passed?: string[];
  /** Why the user's last answer was not taken. */
  refusal?: string;
}

const LISTED = 20;

export async function act(exchange: Exchange, params: CallToolRequestParams): Promise<Acted | CallToolResult> {
  const { services, views, request } = exchange;
  const { db } = services;
  const { caller } = request;
  const { name, arguments: args = {}, _meta: meta = {} } = params;
  const key = 'godwit/idempotencyKey' in meta ? [meta['godwit/idempotencyKey']] : undefined;

  if (name === 'mission_status') {
    const { missionId, wait } = parsed(OWN_TOOLS[name].input, args, '');
    return missionId ? { missionId, now: !wait, asks: wait, outlasts: true } : listOwn(exchange);
  }
  if (name === 'mission_answer') {
    const { missionId, questionId, answer } = parsed(OWN_TOOLS[name].input, args, '');
    const standing = await views.read(caller, missionId);
    await take(services, request, {
      key,
      content: args,
      run: (tx) => answerQuestion(tx, caller, missionId, chooseQuestion(standing, questionId), { value: answer }),
    });
    return { missionId };
  }
  if (name === 'mission_cancel') {
    const { missionId, reason } = parsed(OWN_TOOLS[name].input, args, '');
    await cancelMission(db, caller, missionId, { reason });
    services.committed();
    return { missionId, outlasts: true };
  }

  const [manifest] = Slug.safeParse(name).success ? await agentsOf(db, caller, name) : [];
  if (!manifest) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${clip(name, 200)}.`);
  const submission = { agent: name, input: inputOf(manifest, args) };
  const span = readTraceparent(typeof meta.traceparent === 'string' ? meta.traceparent : request.headers.traceparent);
  const missionId = await take(services, request, {
    key,
    content: submission,
    run: async (tx) => (await submitMission(tx, caller, submission, { span, channel: 'mcp' })).id,
  });
  return { missionId, after: 0, mayBeTask: true, asks: true };
}

function chooseQuestion(standing: Standing, questionId: string | undefined): string {
  const open = questionsIn(standing).map(({ id }) => id);
  const [id, other] = open.filter((each) => questionId === undefined || each === questionId);
  if (!id) throw new Problem('conflict', 'It has no such question for you. An approval is given only in the portal.');
  if (other) throw Problem.invalid([{ field: 'questionId', message: `must be one of ${open.join(', ')}` }]);
  return id;
}

/** For a client that lost a call before it learned the mission's id. */
async function listOwn({ services, request: { caller } }: Exchange): Promise<CallToolResult> {
  const { items } = await listMissions(services.db, caller, { requester: caller.subject, limit: LISTED });
  const missions = items.map(({ id: missionId, agent, status, input, createdAt }) => {
    return { missionId, agent, status, createdAt, request: clip(textOf(input), 200) };
  });
  return { content: [{ type: 'text', text: JSON.stringify({ missions }) }], structuredContent: { missions } };
}
