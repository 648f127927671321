// What `useChat` and AG-UI share: a request is a message or responses to waits, and its reply runs until the mission
// ends or needs the reader.
import { Problem } from '../../domain/base/problem.ts';
import { readTraceparent } from '../../domain/telemetry/traceparent.ts';
import { say } from '../../domain/view/prose.ts';
import { describeQuestion, questionsIn, type WaitView } from '../../domain/view/standing.ts';
import {
  type ChatMessage,
  readOpening,
  type Turn,
  takeMessage,
  takeResponses,
  type WaitResponse,
} from '../../services/protocols/chat-turns.ts';
import { endReply, pauseReply } from '../../services/store/queries/chat-replies.ts';
import { explain } from '../http/problems.ts';
import type { ViewEvent } from '../routes/mission-views.ts';
import type { Exchange } from './exchange.ts';
import { type Attachment, take } from './take.ts';

/** A reply's last event is `end`, `stop` or `cut`. */
export type ReplyEvent =
  | ViewEvent
  /** It needs these of the reader, or with none, there is no mission to follow. */
  | { kind: 'stop'; asks: WaitView[] }
  /** The mission goes on, but this stream cannot. */
  | { kind: 'cut'; code: string; message: string };

type Said = Pick<ChatMessage, 'agent' | 'channel' | 'threadId' | 'text' | 'input'> & {
  messageId: string | undefined;
  attachments: Attachment[];
};

/** A message whose text has changed under its id was edited, and counts as a new one. */
export function sendMessage({ services, request }: Exchange, { attachments, ...said }: Said): Promise<Turn> {
  if (!said.text.trim() && attachments.length === 0 && said.input === undefined)
    throw Problem.invalid([{ field: 'messages', message: "end with a user's message that has no text and no file" }]);
  const text = said.text.trim() ? said.text : 'See the attached files.';
  const span = readTraceparent(request.headers.traceparent);
  return take(services, request, {
    key: said.messageId === undefined ? undefined : [said, attachments],
    content: said,
    attachments,
    run: (tx, files) => takeMessage(tx, request.caller, { ...said, text, files, span }),
  });
}

export function sendResponses({ services, request }: Exchange, threadId: string, responses: WaitResponse[]) {
  const content = [threadId, responses];
  return take(services, request, {
    key: content,
    content,
    run: (tx) => takeResponses(tx, request.caller, threadId, responses),
  });
}

export async function* replyTo({ services, views, request, hungUp }: Exchange, turn: Turn): AsyncGenerator<ReplyEvent> {
  const { db } = services;
  const { caller } = request;
  const { missionId, after } = turn;
  try {
    const { text, calls } = await readOpening(db, caller, turn);
    yield* calls;
    yield* say('notice', text);
    if (!missionId) return yield { kind: 'stop', asks: [] };

    for await (const event of views.follow(caller, missionId, hungUp, after)) {
      if (event.kind === 'end') {
        const { status, text } = event.standing;
        if (!event.said && status !== 'failed') yield* say('result', text);
        yield event;
        return await endReply(db, caller, missionId).catch((err) =>
          request.log.warn({ err }, 'a reply stays resumable'),
        );
      }
      yield event;
      const asks = event.kind === 'standing' && event.resting ? event.standing.waits.filter(({ yours }) => yours) : [];
      if (event.kind !== 'standing' || asks.length === 0) continue;
      await pauseReply(db, caller, missionId, event.seq);
      for (const question of questionsIn(event.standing))
        if (question.kind === 'answer') yield* say(`question-${question.id}`, describeQuestion(question));
      return yield { kind: 'stop', asks };
    }
    yield { kind: 'cut', code: 'disconnected', message: 'The stream was closed, and the mission goes on. Reconnect.' };
  } catch (error) {
    const { code, message } = explain(error, request);
    yield { kind: 'cut', code, message };
  }
}
