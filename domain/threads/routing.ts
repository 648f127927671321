import { violations } from '../base/schema.ts';
import { takesFiles } from '../files/fields.ts';
import type { FileRef } from '../files/file.ts';
import type { Caller } from '../identity/identity.ts';
import type { MissionStatus } from '../mission/mission.ts';
import type { Decider } from '../waits/delegation.ts';
import { isBarred, mayDecide } from '../waits/eligibility.ts';
import { isPastDeadline, type Wait } from '../waits/wait.ts';
import { type MessageFeatures, plainWords, readFeatures } from './message-features.ts';
import { ownWords } from './own-words.ts';
import { readAnswer, takesAnyText } from './parse-answer.ts';
import { closest, conflicts, isAbout, isSame, repeats, shared, sharingIds } from './similarity.ts';
import type { MessageRequest } from './thread.ts';

/** A mission that a message may be about, holding only what the sender may see of it. */
export interface MissionCandidate {
  missionId: string;
  threadId: string;
  /** `operator` may steer it, `reader` may see it, and `owner` sees only their own waits. */
  relation: 'requester' | 'operator' | 'reader' | 'owner';
  agent: string;
  status: MissionStatus;
  request: string;
  waits: Wait[];
  ended?: { at: string; outcome: string };
}

export interface Situation {
  sender: Caller & Decider;
  /** The missions on the message's thread if it names one, else the sender's. Newest first. */
  missions: MissionCandidate[];
  now: number;
}

export type MessageRoute =
  | { to: 'new'; threadId?: string }
  /** A follow-up if the mission is open, else a request for its outcome. */
  | { to: 'mission'; mission: MissionCandidate }
  | { to: 'ask'; choices: MissionCandidate[] };

/** A request repeated within this long of its mission's completion is treated as a duplicate send. */
const RESEND_MS = 60_000;
/** Without a thread, longer free text could as well be a new request, so the sender is asked whether it is the answer. */
const BRIEF_ANSWER_WORDS = 3;
const ORDINALS = ['first', 'second', 'third', 'fourth', 'fifth', 'sixth', 'seventh', 'eighth', 'ninth'];

/** Routes a message. In doubt it is a follow-up, since starting the same work twice is the worse mistake. */
export function route(message: MessageRequest, situation: Situation): MessageRoute {
  const { text, threadId, newSubject, files = [] } = message;
  if (files.length === 0 || newSubject) return routeText(message, situation);
  // Files are work to be done. A mission that has ended cannot do it, and the same words with a file are no repeat.
  const missions = situation.missions.filter((each) => !each.ended && (threadId || !isSame(text, each.request)));
  const found = routeText(message, { ...situation, missions });
  if (found.to !== 'new' || readFeatures(text).fresh) return found;
  const isPersonal = ({ owners }: Wait) => owners.includes(`user:${situation.sender.subject}`);
  const asking = missions.filter((each) =>
    findFileAnswer(files, { ...each, waits: each.waits.filter(isPersonal) }, situation),
  );
  return asking.length > 0 ? toRoute(asking) : found;
}

function routeText({ text, threadId, newSubject }: MessageRequest, situation: Situation): MessageRoute {
  const features = readFeatures(text, situation.sender.name);
  if (newSubject || features.fresh) return { to: 'new', threadId };
  const open = situation.missions.filter((mission) => !mission.ended);
  const ended = situation.missions.filter((mission) => mission.ended);

  if (threadId) {
    const reached = first(matchMissions(text, features, open, situation), open.filter(isOwn), open);
    const takers = reached.filter((mission) => !isAside(text, features, mission, true));
    if (takers.length > 0) return toRoute(takers);
    // After an answer, a question is about that answer. After work, it may ask how the work ended.
    const work = ended.filter(({ request }) => !readFeatures(request).question);
    const named = work.filter((mission) => features.figures.length === 0 && onlyEnquires(features, mission, true));
    const [past] = features.plainEnquiry ? first(work, ended) : named.filter((mission) => isAbout(features, mission));
    return past && !(features.plainEnquiry && open.length > 0)
      ? { to: 'mission', mission: past }
      : { to: 'new', threadId };
  }

  const reached = matchMissions(text, features, open, situation);
  const [past] = matchMissions(text, features, ended, situation);
  // "Any news on the laptop?" is about the laptop, even if that has ended and something else is open.
  const namesPast =
    past && features.status !== 'no' && isAbout(features, past) && !reached.some((each) => isAbout(features, each));
  if (reached.length > 0 && !namesPast) {
    const takers = reached.filter((mission) => !isAside(text, features, mission, false));
    if (takers.length === 0) return { to: 'new', threadId: reached[0]?.threadId };
    return toRoute(
      takers,
      takers.some((mission) => isDoubtfulAnswer(text, features, mission, situation)),
    );
  }
  if (!past?.ended) return { to: 'new' };
  const resent =
    past.status === 'completed' && isSame(text, past.request) && situation.now - Date.parse(past.ended.at) < RESEND_MS;
  // A question that is asked again wants a fresh answer.
  const afterWork = features.status !== 'no' && isAbout(features, past) && !readFeatures(past.request).question;
  return resent || features.plainEnquiry || (afterWork && asksStatus(features, past))
    ? { to: 'mission', mission: past }
    : { to: 'new', threadId: past.threadId };
}

/**
 * Whether a message needs a mission of its own, since this one would leave it unanswered: it is a question, and the
 * mission has stopped for something else. `inquiry` reads no message at all.
 */
function isAside(text: string, features: MessageFeatures, mission: MissionCandidate, onThread: boolean): boolean {
  const { relation, agent, status, waits, request } = mission;
  if ((relation !== 'requester' && relation !== 'operator') || waits.some(({ kind }) => kind === 'message'))
    return false;
  if (isSame(text, request) || onlyEnquires(features, mission, onThread)) return false;
  if (waits.length === 0 && status !== 'paused') return agent === 'inquiry' && features.topic.length > 0;
  // "12?" is an answer in doubt, and "What about A-1?" an enquiry.
  const onlyFigures = features.topic.length === 0 && features.figures.length > 0 && !namesOther(features, mission);
  const amends = features.correction || (features.request && (features.refersBack || repeats(features, mission)));
  return (features.question || features.marked) && !onlyFigures && !amends;
}

/** It asks for status, and names nothing but the mission. Without a thread, "When will the refund arrive?" does too. */
function onlyEnquires(features: MessageFeatures, mission: MissionCandidate, onThread: boolean): boolean {
  const others = features.topic.length - shared(features, mission);
  const allowed = !onThread && isAbout(features, mission) ? 1 : 0;
  return features.status !== 'no' && !namesOther(features, mission) && others <= allowed;
}

/** It is worded as a request, on a topic of its own, and does not amend this mission. */
function asksForOther(features: MessageFeatures, mission: MissionCandidate): boolean {
  const amends = features.correction || features.refersBack || isAbout(features, mission);
  return features.request && features.topic.length > 0 && !amends;
}

function namesOther(features: MessageFeatures, mission: MissionCandidate): boolean {
  return features.ids.length > 0 && sharingIds(features, [mission]).length === 0;
}

/** Whether a text that an open question has drawn to this mission could as well be a new request. */
function isDoubtfulAnswer(text: string, features: MessageFeatures, mission: MissionCandidate, situation: Situation) {
  const answer = findAnswer(text, mission, situation);
  if (!answer) return asksForOther(features, mission) && expectsAnswer(text, features, mission, situation);
  if (!takesAnyText(answer.wait.schema)) return false;
  const parts = new Intl.Segmenter(undefined, { granularity: 'word' }).segment(
    ownWords(text, situation.sender.name).slice(0, 200),
  );
  return features.request || [...parts].filter(({ isWordLike }) => isWordLike).length > BRIEF_ANSWER_WORDS;
}

/** The oldest question put to the sender that the text answers. */
export function findAnswer(text: string, mission: MissionCandidate, situation: Omit<Situation, 'missions'>) {
  const [questions, { name }] = [questionsFor(mission, situation), situation.sender];
  if (questions.length === 0 || !mayAnswer(text, readFeatures(text, name), mission)) return undefined;
  return questions.flatMap((wait) => {
    const answer = readAnswer(ownWords(text, name), wait.schema, wait.reason);
    return answer ? [{ wait, ...answer }] : [];
  })[0];
}

/** The oldest question put to the sender that asks for a file, or for several, and that these answer. */
export function findFileAnswer(files: FileRef[], mission: MissionCandidate, situation: Omit<Situation, 'missions'>) {
  return questionsFor(mission, situation).flatMap((wait) => {
    const takes = files.length > 0 && wait.schema && takesFiles(wait.schema);
    const value: unknown = takes === 'one' && files.length === 1 ? files[0] : files;
    return takes && violations(wait.schema ?? {}, value, '').length === 0 ? [{ wait, value }] : [];
  })[0];
}

export function questionsFor({ waits }: MissionCandidate, { sender, now }: Omit<Situation, 'missions'>): Wait[] {
  return waits.filter((wait) => wait.kind === 'answer' && mayDecide(wait, sender) && !isPastDeadline(wait, now));
}

/** Parses a reply to "which one?": a position in the list, counted from 1, or `new` for none of them. */
export function readChoice(text: string): number | 'new' | undefined {
  const plain = plainWords(ownWords(text.slice(0, 1000)).slice(0, 100)).join(' ');
  if (/^(?:new|neither|none|none of (?:them|these|those)|something else)$/.test(plain)) return 'new';
  const [, digits, word = ''] =
    /^(?:the |number |no |option )?(?:(\d{1,2})(?:st|nd|rd|th)?|([a-z]+))(?: one)?(?: please| thanks)?$/.exec(plain) ??
    [];
  return digits ? Number(digits) : ORDINALS.indexOf(word) + 1 || undefined;
}

/** The missions that the text may follow up. Tries the signals from strongest to weakest, and the first match wins. */
function matchMissions(
  text: string,
  features: MessageFeatures,
  missions: MissionCandidate[],
  situation: Situation,
): MissionCandidate[] {
  // Someone else's mission matches only an enquiry or consent, so that it cannot capture the sender's own requests.
  const enquiring = features.status !== 'no' || features.consent;
  const eligible = missions.filter((mission) => isOwn(mission) || enquiring);
  const compatible = eligible.filter((mission) => features.correction || !conflicts(features, mission));
  const asking = missions.filter((mission) => expectsAnswer(text, features, mission, situation));
  const bare = features.topic.length === 0 && features.ids.length === 0;
  const cued = compatible.filter(
    (mission) => bare || features.consent || features.refersBack || asksStatus(features, mission),
  );
  const deciding = cued.filter(
    ({ waits }) => features.consent && waits.some((wait) => isApprover(wait, situation.sender)),
  );

  const repeated = compatible.filter((mission) => repeats(features, mission));
  const onTopic = cued.filter((mission) => isAbout(features, mission));
  return first(
    eligible.filter((mission) => isSame(text, mission.request)).slice(0, 1),
    closest(features, sharingIds(features, [...new Set([...eligible, ...asking])])),
    closest(features, repeated),
    asking.filter((mission) => findAnswer(text, mission, situation)),
    closest(features, onTopic),
    deciding,
    asking,
    cued.filter(isOwn),
    cued,
  );
}

function isApprover(wait: Wait, sender: Decider): boolean {
  return wait.kind === 'approval' && mayDecide(wait, sender) && !isBarred(wait, sender.subject);
}

function expectsAnswer(
  text: string,
  features: MessageFeatures,
  mission: MissionCandidate,
  situation: Situation,
): boolean {
  if (!mayAnswer(text, features, mission) || (conflicts(features, mission) && repeats(features, mission))) return false;
  const brief = features.topic.length - shared(features, mission) <= 2;
  return questionsFor(mission, situation).some(({ owners, schema, reason }) => {
    // A question put to a role needs stronger evidence, or it would capture the next message of anyone in that role.
    if (owners.includes(`user:${situation.sender.subject}`)) return brief || takesAnyText(schema);
    return isAbout(features, mission)
      ? brief
      : !takesAnyText(schema) &&
          brief &&
          readAnswer(ownWords(text, situation.sender.name), schema, reason) !== undefined;
  });
}

function mayAnswer(text: string, features: MessageFeatures, mission: MissionCandidate): boolean {
  return !features.question && !features.marked && features.status !== 'yes' && !isSame(text, mission.request);
}

function asksStatus(features: MessageFeatures, mission: MissionCandidate): boolean {
  if (namesOther(features, mission)) return false;
  if (features.status !== 'maybe') return features.status === 'yes';
  const foreign = features.topic.length - shared(features, mission);
  return (
    features.refersBack || (features.definite && foreign <= 1 && (features.personal || isAbout(features, mission)))
  );
}

function isOwn({ relation }: MissionCandidate): boolean {
  return relation === 'requester';
}

function first(...lists: MissionCandidate[][]): MissionCandidate[] {
  return lists.find((list) => list.length > 0) ?? [];
}

/** Routes to the only mission, or asks the sender to choose among the newest 9, listed oldest first. */
function toRoute(missions: MissionCandidate[], inDoubt = false): MessageRoute {
  const [mission] = missions;
  if (mission && missions.length === 1 && !inDoubt) return { to: 'mission', mission };
  return { to: 'ask', choices: missions.slice(0, ORDINALS.length).reverse() };
}
