// Holds messages until their sender says which mission they are for.

import { clock } from '../../domain/base/clock.ts';
import { Problem } from '../../domain/base/problem.ts';
import { type MissionCandidate, questionsFor, readChoice } from '../../domain/threads/routing.ts';
import type { MessageRequest } from '../../domain/threads/thread.ts';
import { findFiles } from '../store/attachments/access.ts';
import { dropHeld, type Held, hold, type MessageText } from '../store/queries/kept-messages.ts';
import { readCandidates } from '../store/queries/message-candidates.ts';
import { follow, type RoutingContext, routeTo, start } from './place.ts';
import { heldAmong, type Placed, type Receipt } from './receipt.ts';

const MAX_HELD = 20;

export async function ask(
  { tx, sender }: RoutingContext,
  { text, files, channel, threadId }: MessageRequest,
  choices: MissionCandidate[],
  held?: Held,
): Promise<Receipt> {
  const messages = [...(held?.messages ?? []), { text, files, channel }];
  if (messages.length > MAX_HELD) {
    throw new Problem(
      'conflict',
      `${MAX_HELD} messages are held already. Reply with a number, or "new", to place them.`,
    );
  }
  const ids = choices.map(({ missionId }) => missionId);
  await hold(tx, sender, { messages, choices: ids, threadId, askedAt: clock.now() });
  return heldAmong(choices, messages.length);
}

export async function choose(context: RoutingContext, choice: string, held?: Held): Promise<Placed> {
  if (!held) throw new Problem('conflict', 'No message of yours is held any more.');
  if (choice === 'new') return release(context, held);
  const [mission] = await readCandidates(context.tx, context.sender, held.choices.includes(choice) ? [choice] : []);
  if (!mission) throw new Problem('conflict', 'That is no longer one of the choices for your held messages.');
  return release(context, held, mission);
}

/** Undefined unless the message is a bare reply to "which one?". */
export async function takeChoice(
  context: RoutingContext,
  message: MessageRequest,
  held: Held,
  missions: MissionCandidate[],
) {
  const { tx, sender } = context;
  const choice = message.newSubject || message.files?.length ? undefined : readChoice(message.text);
  const elsewhere = message.threadId && !missions.some(({ missionId }) => held.choices.includes(missionId));
  // A bare "2" answers whichever was asked last: "which one?", or an agent's question.
  const questions = missions.flatMap((mission) => questionsFor(mission, { sender, now: clock.now() }));
  const superseded = questions.some(({ createdAt }) => held.passedOver || Date.parse(createdAt) > held.askedAt);
  if (choice === undefined || elsewhere || superseded) return undefined;
  if (choice === 'new') return release(context, held);

  const choices = await readCandidates(tx, sender, held.choices);
  const mission = choices.find(({ missionId }) => missionId === held.choices[choice - 1]);
  if (mission) return release(context, held, mission);
  if (choices.length === 0) return release(context, held);
  await hold(tx, sender, { ...held, choices: choices.map(({ missionId }) => missionId) });
  return heldAmong(choices, held.messages.length);
}

/** Sends the held text, in order, to the mission that was chosen, or to a new one. */
export async function release(context: RoutingContext, held: Held, mission?: MissionCandidate): Promise<Placed> {
  await dropHeld(context.tx, context.sender);
  const messages: MessageText[] = [];
  for (const said of held.messages) messages.push(await withoutLostFiles(context, said));
  if (!mission) {
    const files = messages.flatMap((said) => said.files ?? []);
    return start(context, { ...messages[0], text: messages.map(({ text }) => text).join('\n'), files }, held.threadId);
  }
  let placed: Placed = { outcome: 'told', missionId: mission.missionId };
  for (const said of messages) placed = await follow(context, said, await routeTo(context, said, placed.missionId));
  return placed;
}

/** A held file may since have been erased with its mission. Refusing the message for that would hold it for ever. */
async function withoutLostFiles({ tx, sender }: RoutingContext, said: MessageText): Promise<MessageText> {
  const { text, files = [] } = said;
  const ids = files.map(({ $file }) => $file);
  const kept = new Set((await findFiles(tx, sender, ids)).map(({ $file }) => $file));
  const notes = files.flatMap(({ $file, name }) => (kept.has($file) ? [] : `(The file ${name} is no longer stored.)`));
  if (notes.length === 0) return said;
  return { ...said, text: [text, ...notes].join('\n'), files: files.filter(({ $file }) => kept.has($file)) };
}
