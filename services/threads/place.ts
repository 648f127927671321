// Commits a message whose destination is known: to a mission, as an answer, or as a new mission.

import { randomUUID } from 'node:crypto';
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
  route,
} from '../../domain/threads/routing.ts';
import { agentFor, type Channels, toInput } from '../../domain/threads/thread.ts';
import type { Decider } from '../../domain/waits/delegation.ts';
import { decideWait, deliverMessage } from '../missions/decisions.ts';
import { chooseVersion, submitMission } from '../missions/submit.ts';
import { attachFiles } from '../store/attachments/links.ts';
import type { Database } from '../store/db/database.ts';
import { lockFamily } from '../store/ledger/family.ts';
import { withMissionLocked } from '../store/ledger/read.ts';
import { chargeQuota } from '../store/queries/intake.ts';
import { addExchange, type MessageText } from '../store/queries/kept-messages.ts';
import { findCandidates, readCandidates } from '../store/queries/message-candidates.ts';
import { findThreadChannel } from '../store/queries/threads.ts';
import type { Placed } from './receipt.ts';

const OPEN_TOLD = 10;
const EXCERPT_LENGTH = 500;

/** What the adapter that received a message knows. */
export interface Reception {
  channels: Channels;
  span?: SpanRef;
  /** Where a new subject goes if the message names no thread. Default: a new thread. */
  recentThread?: string;
}

/** One message's context, inside the transaction that holds its sender's lock. */
export interface RoutingContext extends Reception {
  tx: Database;
  sender: SignedIn & Decider;
}

type Destination = Exclude<MessageRoute, { to: 'ask' }>;

/** Routes a message that is known to be about this mission, by the mission's current state. */
export async function routeTo(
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

export async function follow(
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
export async function pass(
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

export async function start(
  { tx, sender: { delegators: _delegators, ...sender }, channels, span, recentThread }: RoutingContext,
  { text, files, channel }: MessageText,
  threadId: string = recentThread ?? randomUUID(),
): Promise<Placed> {
  const hasAgent = channel !== undefined && Object.hasOwn(channels, channel);
  const agent = agentFor(channels, hasAgent ? channel : await findThreadChannel(tx, sender, threadId));
  const { manifest } = await chooseVersion(tx, { agent });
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
