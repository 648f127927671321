import { Problem } from '../../domain/base/problem.ts';
import { violations } from '../../domain/base/schema.ts';
import { takesFiles } from '../../domain/files/fields.ts';
import type { FileRef } from '../../domain/files/file.ts';
import { type Caller, hasRole } from '../../domain/identity/identity.ts';
import { describeWanted, readAnswer } from '../../domain/threads/parse-answer.ts';
import { MAX_MESSAGE } from '../../domain/threads/thread.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { decideWait, deliverMessage } from '../missions/decisions.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { lockFamily } from '../store/ledger/family.ts';
import { readStarted } from '../store/ledger/read.ts';
import type { MessageText } from '../store/queries/kept-messages.ts';
import { getMissionRow } from '../store/queries/missions.ts';
import { getWait } from '../store/queries/waits.ts';

/** A value, or words that stand for one, such as "yes". */
export type Answer = { value: unknown; files?: FileRef[] } | 'declined';

/** Answers a question of a mission or its children, or gives them the message that they await. It settles no other wait. */
export async function answerQuestion(db: Database, caller: Caller, missionId: string, waitId: string, answer: Answer) {
  const wait = await getWait(db, caller, waitId, { toAct: true });
  if (wait.kind !== 'answer' && wait.kind !== 'message')
    throw new Problem('forbidden', `${wait.label} is no question, so it cannot be answered here.`);
  if (answer === 'declined') {
    if (wait.kind === 'answer') await decideWait(db, caller, waitId, { decision: 'reject' });
    return;
  }

  const { value, files = [] } = answer;
  const text = (typeof value === 'string' ? value : JSON.stringify(value)) ?? '';
  if (wait.kind === 'message') return addMessage(db, caller, missionId, { text, files });
  const takes = files.length > 0 && takesFiles(wait.schema ?? {});
  const given = takes ? (takes === 'one' && files.length === 1 ? files[0] : files) : valueFor(wait, value);
  await transaction(db, async (tx) => {
    // What came beside the answer is kept as a message: words with a file, or files with words.
    if (takes ? text : files.length > 0) await addMessage(tx, caller, missionId, { text, files });
    await decideWait(tx, caller, waitId, { decision: 'answer', value: given, revision: wait.revision });
  });
}

function valueFor({ schema = {}, reason }: Wait, given: unknown): unknown {
  if (typeof given !== 'string' || violations(schema, given, '').length === 0) return given;
  const read = readAnswer(given, schema, reason);
  if (!read) throw Problem.invalid([{ field: 'answer', message: `must be ${describeWanted(schema)}` }]);
  return read.value;
}

/** Gives a message to a mission that the sender has named, so no routing is needed. */
export async function addMessage(db: Database, caller: Caller, missionId: string, said: MessageText): Promise<void> {
  const { text, files = [] } = said;
  if (text.length > MAX_MESSAGE)
    throw new Problem('too_large', `A message holds at most ${MAX_MESSAGE} characters, not ${text.length}.`);
  if (!text.trim() && files.length === 0) throw Problem.invalid([{ field: 'message', message: 'must not be blank' }]);
  await getMissionRow(db, caller, missionId);
  const { requester } = (await readStarted(db, missionId)) ?? {};
  if (requester?.subject !== caller.subject && !hasRole(caller, 'operator', 'admin'))
    throw new Problem('forbidden', 'Only its requester, an operator or an admin may send a mission a message.');
  await transaction(db, async (tx) => {
    await lockFamily(tx, missionId, 'attached');
    await deliverMessage(tx, caller, missionId, { ...said, files: files.length > 0 ? files : undefined });
  });
}
