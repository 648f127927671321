import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { clock } from '../../domain/base/clock.ts';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import { actorOf, type SignedIn } from '../../domain/identity/identity.ts';
import type { SpanRef } from '../../domain/telemetry/traceparent.ts';
import { describeStanding, replyToAnswer, replyToFollowUp } from '../../domain/threads/auto-reply.ts';
import {
  findAnswer,
  findFileAnswer,
  type MessageRoute,
  type MissionCandidate,
  questionsFor,
  readChoice,
  route,
} from '../../domain/threads/routing.ts';
import { agentFor, type Channels, MAX_MESSAGE, type MessageRequest, toInput } from '../../domain/threads/thread.ts';
import type { Decider } from '../../domain/waits/delegation.ts';
import { decideWait, deliverMessage } from '../missions/decisions.ts';
import { chooseVersion, submitMission } from '../missions/submit.ts';
import { findFiles } from '../store/attachments/access.ts';
import { assertFiles, attachFiles } from '../store/attachments/links.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { lockFamily } from '../store/ledger/family.ts';
import { withMissionLocked } from '../store/ledger/read.ts';
import { withDelegators } from '../store/queries/delegators.ts';
import { chargeQuota } from '../store/queries/intake.ts';
import { addExchange, dropHeld, getHeld, type Held, hold, type MessageText } from '../store/queries/kept-messages.ts';
import { findCandidates, readCandidates } from '../store/queries/message-candidates.ts';
import { findThreadChannel } from '../store/queries/threads.ts';
import { heldAmong, type Placed, type Receipt } from './receipt.ts';

const MAX_HELD = 20;
/** After 24 hours only a number answers "which one?". Words that name a mission are then routed as a new message. */
const CHOICE_MS = 24 * 60 * 60 * 1000;
const OPEN_TOLD = 10;
const EXCERPT_LENGTH = 500;

/** What the adapter that received a message knows. */
interface Reception {
  channels: Channels;
  span?: SpanRef;
  /** Where a new subject goes if the message names no thread. Default: a new thread. */
  recentThread?: string;
}

/** One message's context, inside the transaction that holds its sender's lock. */
interface RoutingContext extends Reception {
  tx: Database;
  sender: SignedIn & Decider;
}

/** Routes a message and commits what follows from it. `readReceipt` turns the result into the reply. */
export function receiveMessage(db: Database, caller: SignedIn, message: MessageRequest, reception: Reception) {
  if (message.text.length > MAX_MESSAGE) {
    throw new Problem('too_large', `A message holds at most ${MAX_MESSAGE} characters, not ${message.text.length}.`);
  }
  return transaction(db, async (tx): Promise<Receipt> => {
    const sender = await withDelegators(tx, caller);
    // One at a time from each sender, so that the second sees the mission that the first began.
    const name = JSON.stringify(['sender', sender.tenant, sender.subject]);
    await sql`select pg_advisory_xact_lock(hashtextextended(${name}, 0))`.execute(tx);
    await assertFiles(tx, sender, message.files, 'files');
    const context = { tx, sender, ...reception };
    const missions = await findCandidates(tx, sender, message.threadId);
    if (message.automatic) return ignore(context, message, missions);
    const held = await getHeld(tx, sender);
    const chosen = held && (await takeChoice(context, message, held, missions));
    if (chosen) return chosen;

    const found = route(message, { sender, missions, now: clock.now() });
    if (found.to === 'ask') return ask(context, message, found.choices, held);
    if (!held) return follow(context, message, found);

    const awaited = !held.passedOver && clock.now() - held.askedAt < CHOICE_MS;
    if (awaited && found.to === 'mission' && held.choices.includes(found.mission.missionId)) {
      const placed = await release(context, held, found.mission);
      // The words that chose the mission may say more, so they are delivered too, but never taken as an answer.
      const passed = await follow(context, message, await routeTo(context, message, placed.missionId), false);
      return placed.outcome === 'answered' || placed.outcome === 'started' ? placed : passed;
    }
    await hold(tx, sender, { ...held, passedOver: true });
    return follow(context, message, found);
  });
}

type Destination = Exclude<MessageRoute, { to: 'ask' }>;

/** An automatic message is kept on its thread for people to see, and no agent is given it. */
async function ignore(
  context: RoutingContext,
  message: MessageRequest,
  missions: MissionCandidate[],
): Promise<Receipt> {
  const { text, files, channel, threadId } = message;
  const missionId = threadId && missions[0]?.missionId;
  if (missionId) await pass(context, missionId, false, { text, files, channel });
  return { outcome: 'ignored', missionId };
}

async function ask(
  { tx, sender }: RoutingContext,
  { text, files, channel }: MessageText,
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
  await hold(tx, sender, { messages, choices: choices.map(({ missionId }) => missionId), askedAt: clock.now() });
  return heldAmong(choices, messages.length);
}

/** Undefined unless the message is a bare reply to "which one?". */
async function takeChoice(context: RoutingContext, message: MessageRequest, held: Held, missions: MissionCandidate[]) {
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
async function release(context: RoutingContext, held: Held, mission?: MissionCandidate): Promise<Placed> {
  await dropHeld(context.tx, context.sender);
  const messages: MessageText[] = [];
  for (const said of held.messages) messages.push(await withoutLostFiles(context, said));
  if (!mission) {
    const files = messages.flatMap((said) => said.files ?? []);
    return start(context, { ...messages[0], text: messages.map(({ text }) => text).join('\n'), files });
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

/** Routes a message that is known to be about this mission, by the mission's current state. */
async function routeTo(
  { tx, sender }: RoutingContext,
  { text, files }: MessageText,
  missionId: string,
): Promise<Destination> {
  const [mission] = await readCandidates(tx, sender, [missionId]);
  if (!mission) throw new Problem('wait_settled', 'That no longer waits for you. Your message was not taken.');
  if (!mission.ended) return { to: 'mission', mission };
  const found = route({ text, files, threadId: mission.threadId }, { sender, missions: [mission], now: clock.now() });
  return found.to === 'ask' ? { to: 'mission', mission } : found;
}

async function follow(
  context: RoutingContext,
  said: MessageText,
  destination: Destination,
  mayAnswer = true,
): Promise<Placed> {
  if (destination.to === 'new') return start(context, said, destination.threadId);
  const { missionId, ended } = destination.mission;
  if (ended) return followUp(context, said, destination.mission, false);
  // A child may be the one that awaits the message.
  await lockFamily(context.tx, missionId, 'attached');
  return withMissionLocked(context.tx, missionId, async () => {
    // The mission may have moved on or ended since it was chosen, so route again under its lock.
    const now = await routeTo(context, said, missionId);
    return now.to === 'new' ? start(context, said, now.threadId) : followUp(context, said, now.mission, mayAnswer);
  });
}

async function followUp(
  { tx, sender }: RoutingContext,
  said: MessageText,
  mission: MissionCandidate,
  mayAnswer: boolean,
): Promise<Placed> {
  const { text, channel } = said;
  const files = said.files?.length ? said.files : undefined;
  const { missionId, relation, ended } = mission;
  const audience = { sender, now: clock.now() };
  const steers = !ended && (relation === 'requester' || relation === 'operator');

  const fileAnswer = mayAnswer && files && findFileAnswer(files, mission, audience);
  const answer = fileAnswer || (mayAnswer && findAnswer(text, mission, audience));
  if (answer) {
    const { wait, value } = answer;
    const comment = value === text ? undefined : clip(text, EXCERPT_LENGTH);
    await decideWait(tx, sender, wait.id, { decision: 'answer', value, comment, revision: wait.revision });
    // The words were the answer, and the files that came with them are a message.
    if (files && !fileAnswer) await pass({ tx, sender }, missionId, steers, { text, files, channel });
    const reply = replyToAnswer(wait, value, mission, audience);
    return {
      outcome: 'answered',
      missionId,
      aside: await addExchange(tx, missionId, { channel, reply, ...actorOf(sender) }),
    };
  }

  const reply = replyToFollowUp(text, mission, audience, steers);
  return pass({ tx, sender }, missionId, steers, { text, files, channel, reply });
}

/** Gives a message to the agent if its sender `steers` the mission, and otherwise keeps it beside the ledger. */
async function pass(
  { tx, sender }: Pick<RoutingContext, 'tx' | 'sender'>,
  missionId: string,
  steers: boolean,
  exchange: MessageText & { reply?: string },
): Promise<Placed> {
  if (!steers) {
    await attachFiles(tx, sender, missionId, exchange.files, 'files');
    await chargeQuota(tx, missionId, 'sent', Buffer.byteLength(JSON.stringify(exchange)));
    return {
      outcome: 'told',
      missionId,
      aside: await addExchange(tx, missionId, { ...exchange, ...actorOf(sender) }),
    };
  }
  return { outcome: 'delivered', missionId, seq: await deliverMessage(tx, sender, missionId, exchange) };
}

async function start(
  { tx, sender: { delegators: _delegators, ...sender }, channels, span, recentThread }: RoutingContext,
  { text, files, channel: named }: MessageText,
  threadId: string = recentThread ?? randomUUID(),
): Promise<Placed> {
  const channel = named ?? (await findThreadChannel(tx, sender, threadId));
  const { manifest } = await chooseVersion(tx, { agent: agentFor(channels, channel) });
  const others = (await findCandidates(tx, sender))
    .filter(({ relation, ended }) => relation === 'requester' && !ended)
    .slice(0, OPEN_TOLD);
  const open = others.map((mission) => ({
    missionId: mission.missionId,
    agent: mission.agent,
    request: clip(mission.request, EXCERPT_LENGTH),
    standing: describeStanding(mission, { sender, now: clock.now() }),
  }));
  const submission = {
    agent: manifest.name,
    version: manifest.version,
    input: toInput(manifest, text, files),
    threadId,
  };
  return {
    outcome: 'started',
    missionId: (await submitMission(tx, sender, submission, { span, channel: channel ?? 'default', open })).id,
  };
}
