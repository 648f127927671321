import { z } from 'zod';
import { Duration, durationMs, toMs } from '../base/duration.ts';
import { Name, Slug } from '../base/text.ts';

const LONGEST_KEEP = '7d';

/** What one sender may have kept at once. `perKey` bounds the work that starting a mission takes on. */
export const KEPT_EVENTS = { count: 10_000, bytes: 32 * 2 ** 20, perKey: 100 };

export const EventSettings = z.strictObject({
  /** How long an event waits for a mission with its key. Too long, and a late event reaches the key's next mission. */
  keepFor: durationMs('10m', '0s', LONGEST_KEEP),
});
export type EventSettings = z.infer<typeof EventSettings>;

export const KeepFor = Duration.pipe(
  z.string().refine((duration) => toMs(duration) <= toMs(LONGEST_KEEP), `must be at most ${LONGEST_KEEP}`),
);

export const KeyedEvent = z
  .strictObject({
    name: Name,
    key: Name.describe('The business key of the mission.'),
    value: z.unknown().optional(),
    agent: Slug.optional().describe("Default: every agent's open mission with this key."),
    keepFor: KeepFor.optional().describe('How long to keep it if no open mission has the key. Default: 10m.'),
  })
  .meta({ id: 'KeyedEvent' });
export type KeyedEvent = z.infer<typeof KeyedEvent>;

export const SentEvent = z
  .object({
    name: z.string(),
    key: z.string(),
    missionIds: z.array(z.string()).describe('The missions that got it. Empty if no open mission has the key.'),
    keptUntil: z.string().optional().describe('A mission that starts with the key before this time gets it.'),
  })
  .meta({ id: 'SentEvent' });
export type SentEvent = z.infer<typeof SentEvent>;
