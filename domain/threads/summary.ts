import { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { MissionStatus } from '../mission/mission.ts';
import { mayDecide, whyNotApprove } from '../waits/eligibility.ts';
import { isPastDeadline, Wait } from '../waits/wait.ts';
import { type Audience, describeStanding } from './auto-reply.ts';
import type { MissionCandidate } from './routing.ts';
import { textOf } from './thread.ts';

export const MAX_OPEN_REQUESTS = 10;
const MAX_WAITS = 5;
const TITLE_LENGTH = 200;

const Awaited = Wait.pick({ id: true, kind: true, owners: true, needs: true, deadline: true }).extend({
  yours: z.boolean().describe('The caller is asked, and can settle it.'),
});

const OpenRequest = z.object({
  missionId: z.string(),
  agent: z.string(),
  status: MissionStatus,
  standing: z.string().describe('In words: who it waits for, why and until when.'),
  waits: z.array(Awaited).describe('The oldest 5 that are open, with those of its children that are not detached.'),
});
export type OpenRequest = z.infer<typeof OpenRequest>;

export const Thread = z
  .object({
    id: z.string(),
    title: z.string().describe("The first 200 characters of the caller's first request."),
    agent: z.string().describe('Of that request.'),
    channel: z.string().optional().describe('Where that request came from, if it came as a message.'),
    open: z.array(OpenRequest).describe("The caller's newest 10 open missions, detached children included."),
    openOmitted: z.number().optional().describe('How many more are open.'),
    updatedAt: z.string().describe("When the ledger of one of the caller's missions last changed."),
  })
  .meta({ id: 'Thread' });
export type Thread = z.infer<typeof Thread>;

/** An input on one line. Several fields read "name: value, name: value". */
export function titleOf(input: unknown): string {
  const text = textOf(input);
  const isJson = isRecord(input) && !Object.values(input).some((part) => part === text) && text.startsWith('{');
  const words = isJson ? Object.entries(input).map(([name, value]) => `${name}: ${textOf(value)}`) : [text];
  return clip(words.join(', ').replace(/\s+/g, ' ').trim(), TITLE_LENGTH);
}

export function toOpenRequest(mission: MissionCandidate, audience: Audience): OpenRequest {
  const { missionId, agent, status } = mission;
  const waits = mission.waits.slice(0, MAX_WAITS).map((wait) => {
    const { id, kind, owners, needs, deadline } = wait;
    return { id, kind, owners, needs, deadline, yours: isAsked(wait, audience) };
  });
  return { missionId, agent, status, standing: describeStanding(mission, audience), waits };
}

function isAsked(wait: Wait, { sender, now }: Audience): boolean {
  if (wait.kind === 'time' || isPastDeadline(wait, now)) return false;
  return wait.kind === 'approval' ? !whyNotApprove(wait, sender) : mayDecide(wait, sender);
}
