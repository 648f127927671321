import { randomUUID } from 'node:crypto';
import { Problem } from '../../domain/base/problem.ts';
import type { FileRef } from '../../domain/files/file.ts';
import type { Caller, SignedIn } from '../../domain/identity/identity.ts';
import { isMoving } from '../../domain/mission/mission.ts';
import type { SpanRef } from '../../domain/telemetry/traceparent.ts';
import { callOf, readWaitViewId } from '../../domain/view/standing.ts';
import type { StepView } from '../../domain/view/steps.ts';
import { describeSettled } from '../../domain/waits/describe.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { decideWait } from '../missions/decisions.ts';
import { chooseVersion, submitMission } from '../missions/submit.ts';
import type { Database } from '../store/db/database.ts';
import { beginReply, findAsker, takeCursor } from '../store/queries/chat-replies.ts';
import { getMissionRow } from '../store/queries/missions.ts';
import { getWait } from '../store/queries/waits.ts';
import { type Receipt, readReceipt } from '../threads/receipt.ts';
import { receiveMessage } from '../threads/receive.ts';
import { answerQuestion } from './answers.ts';

/** What one request of a chat client led to. It is stored under the request's key, so it holds ids only. */
export interface Turn {
  id: string;
  /** The mission to show, after the entry `after`. */
  missionId?: string;
  after: number;
  /** Set where its automatic reply is to be shown. */
  receipt?: Receipt;
  /** `late`: it had been settled or edited before the response came. */
  responded?: { waitId: string; late?: true }[];
}

export interface ChatMessage {
  agent: string;
  channel: string;
  threadId: string;
  text: string;
  files: FileRef[];
  /** The agent's whole input, in place of the text. It always starts a mission. */
  input?: unknown;
  span?: SpanRef;
}

/** A response to the `WaitView` with this id. The call that it approves is the one in the ledger, unless it has an `edit`. */
export interface WaitResponse {
  id: string;
  declined?: boolean;
  approved?: boolean;
  edit?: unknown;
  comment?: string;
  value?: unknown;
}

/** Routes a message on the chat's thread, as `POST /v1/messages` does. */
export async function takeMessage(tx: Database, caller: SignedIn, message: ChatMessage): Promise<Turn> {
  const { agent, channel, threadId, text, files, input, span } = message;
  await chooseVersion(tx, { agent });
  const said = { text, threadId, channel, files: files.length > 0 ? files : undefined };
  const receipt: Receipt =
    input === undefined
      ? await receiveMessage(tx, caller, said, { channels: { default: { agent } }, span }).catch(wantsInput(agent))
      : {
          outcome: 'started',
          missionId: (await submitMission(tx, caller, { agent, input, threadId }, { span, channel })).id,
        };

  const id = randomUUID();
  if (receipt.outcome === 'held' || receipt.outcome === 'ignored' || receipt.outcome === 'told')
    return { id, after: 0, receipt };
  const { missionId } = receipt;
  // Someone may answer a question of a mission that they cannot see.
  const row = await getMissionRow(tx, caller, missionId).catch((error) => {
    if (!(error instanceof Problem)) throw error;
  });
  if (!row) return { id, after: 0, receipt };
  const reply = { id, missionId, after: receipt.outcome === 'started' ? 0 : await takeCursor(tx, caller, missionId) };
  await beginReply(tx, caller, reply);
  // A mission that moves will speak for itself.
  return isMoving(row.status) ? reply : { ...reply, receipt };
}

/** Routing blames the channel when its agent takes no text. Here the client chose the agent, and can send its input. */
function wantsInput(agent: string) {
  return (error: unknown): never => {
    if (!(error instanceof Problem) || error.errors?.[0]?.field !== 'channel') throw error;
    throw Problem.invalid([{ field: 'input', message: `is required, since the input of ${agent} is not one text` }]);
  };
}

/** Records all of the responses, or none. */
export async function takeResponses(tx: Database, caller: Caller, threadId: string, responses: WaitResponse[]) {
  const turn: Turn = { id: randomUUID(), after: 0, responded: [] };
  for (const response of responses) {
    const { waitId, revision } = readWaitViewId(response.id);
    const missionId = await findAsker(tx, caller, threadId, waitId);
    if (!missionId) throw new Problem('not_found', `There is no wait ${waitId} on this thread.`);
    const wait = await getWait(tx, caller, waitId);
    const late = await respond(tx, caller, missionId, wait, { ...response, revision }).then(
      () => undefined,
      (error) => {
        if (error instanceof Problem && ['wait_settled', 'wait_revised'].includes(error.code)) return true as const;
        throw error;
      },
    );
    turn.responded?.push({ waitId, late });
    turn.missionId = missionId;
  }
  return turn.missionId ? { ...turn, after: await takeCursor(tx, caller, turn.missionId) } : turn;
}

async function respond(
  tx: Database,
  caller: Caller,
  missionId: string,
  wait: Wait,
  response: WaitResponse & { revision: number },
) {
  const { declined, approved, edit, comment, value, revision } = response;
  if (wait.status !== 'open') throw new Problem('wait_settled', 'It is settled.');
  if (wait.kind !== 'approval')
    return answerQuestion(tx, caller, missionId, wait.id, declined ? 'declined' : { value });
  if (!declined && approved === undefined)
    throw Problem.invalid([{ field: 'approved', message: 'must be true or false' }]);
  const input = approved && edit !== undefined && { input: edit };
  await decideWait(tx, caller, wait.id, { decision: approved ? 'approve' : 'reject', revision, comment, ...input });
}

/** What a reply opens with: Godwit's own words, and the outcomes of approvals that its mission's ledger will not show. */
export async function readOpening(db: Database, caller: Caller, { missionId, receipt, responded = [] }: Turn) {
  const lines = receipt ? [(await readReceipt(db, caller, receipt)).reply ?? ''] : [];
  const calls: StepView[] = [];
  for (const { waitId, late } of responded) {
    const wait = await getWait(db, caller, waitId);
    const isOpen = wait.status === 'open';
    const outcome = isOpen ? `${wait.label} has been edited, or has expired.` : describeSettled(wait);
    if (late) lines.push(`Your response came too late: ${outcome}`);
    const isOwnCall = wait.call && wait.missionId === missionId && wait.status !== 'withdrawn';
    if (wait.kind !== 'approval' || isOpen || isOwnCall) continue;
    const ending = wait.status === 'approved' ? { result: outcome } : { error: outcome, denied: true };
    calls.push({ kind: 'call', ...callOf(wait), ...ending });
  }
  return { text: lines.join('\n'), calls };
}
