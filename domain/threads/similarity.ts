import type { Wait } from '../waits/wait.ts';
import { type MessageFeatures, plainWords, readFeatures } from './message-features.ts';
import { MAX_MESSAGE } from './thread.ts';

/** The parts of a mission that a message is compared with. */
interface MissionText {
  request: string;
  waits: Wait[];
}

const SHORT_QUESTION = 5;
const OPENING_LENGTH = 500;

/** Whether the text mostly repeats the mission's request. A general question on the same topic does not. */
export function repeats(features: MessageFeatures, { request }: MissionText): boolean {
  const asked = readFeatures(request);
  const common = countAmong(features.topic, asked.topic);
  if (common === 0) return false;
  const [ofText, ofRequest] = [common / features.topic.length, common / asked.topic.length];
  // In a short question, one different word makes another question.
  if (features.question && features.topic.length <= SHORT_QUESTION)
    return ofText >= 0.75 && (asked.question || features.definite);
  return (
    ofText > 0.5 ||
    (ofText === 0.5 && (features.personal || ofRequest >= 0.5)) ||
    (common >= 2 && Math.max(ofText, ofRequest) >= 0.4)
  );
}

/** Whether both have identifiers, and share none. */
export function conflicts(features: MessageFeatures, mission: MissionText): boolean {
  return features.ids.length > 0 && featuresOf(mission).ids.length > 0 && sharingIds(features, [mission]).length === 0;
}

export function sharingIds<Mission extends MissionText>(
  { ids, figures }: MessageFeatures,
  missions: Mission[],
): Mission[] {
  return missions.filter((mission) => {
    const its = featuresOf(mission);
    // A bare number of one or two digits is more likely an amount than an identifier.
    const named = [...ids, ...figures.filter((figure) => figure.length > 2)];
    return (
      countAmong(its.ids, named) +
        countAmong(
          ids.filter((id) => id.length > 2),
          its.figures,
        ) >
      0
    );
  });
}

export function isAbout(features: MessageFeatures, mission: MissionText): boolean {
  return shared(features, mission) > 0 || sharingIds(features, [mission]).length > 0;
}

export function shared({ topic }: MessageFeatures, mission: MissionText): number {
  return countAmong(topic, featuresOf(mission).topic);
}

/** Linear, since a message and a request may each have ten thousand words. */
function countAmong(words: string[], others: string[]): number {
  const known = new Set(others);
  return words.filter((word) => known.has(word)).length;
}

export function closest<Mission extends MissionText>(features: MessageFeatures, missions: Mission[]): Mission[] {
  const scores = missions.map((mission) => shared(features, mission));
  return missions.filter((_, index) => scores[index] === Math.max(...scores));
}

const cache = new WeakMap<MissionText, MessageFeatures>();

/** The features of a mission's request and open waits, cached per object. */
function featuresOf(mission: MissionText): MessageFeatures {
  const known = cache.get(mission);
  if (known) return known;
  const awaited = mission.waits.map(
    ({ label, reason, call }) => `${label} ${reason} ${JSON.stringify(call?.input ?? '')}`,
  );
  // Strip JSON punctuation, so that `"order":"17"` parses as an order number.
  const text = [mission.request.slice(0, 1500), ...awaited].join('\n').replace(/":"?/g, ' ');
  const features = readFeatures(text.slice(0, MAX_MESSAGE));
  cache.set(mission, features);
  return features;
}

export function isSame(text: string, request: string): boolean {
  const comparable = (words: string) => plainWords(words).join(' ') || words;
  // Most pairs differ in their first words, which spares reading two long texts whole for each mission.
  const opening = (words: string) => plainWords(words.slice(0, OPENING_LENGTH)).slice(0, -1).join(' ');
  const [a, b] = [opening(text), opening(request)];
  return (a.startsWith(b) || b.startsWith(a)) && (text === request || comparable(text) === comparable(request));
}
