import { z } from 'zod';
import { MissionStatus } from '../mission/mission.ts';

/** What a tick does while an earlier mission of its schedule is open. */
export const Overlap = z.enum(['skip', 'queue', 'allow']);
export type Overlap = z.infer<typeof Overlap>;

export const TickOutcome = z.enum(['started', 'queued', 'skipped', 'missed', 'failed']);
export type TickOutcome = z.infer<typeof TickOutcome>;

export const Tick = z
  .object({
    at: z.string().describe('When it was due, or was asked for.'),
    by: z.string().optional().describe('Who ran it by hand.'),
    outcome: TickOutcome,
    reason: z.string().optional().describe('Why it started no mission.'),
    missionId: z.string().optional().describe('Absent once the mission is erased.'),
    status: MissionStatus.optional().describe("The mission's."),
  })
  .meta({ id: 'Tick' });
export type Tick = z.infer<typeof Tick>;

export const Pause = z.object({ by: z.string(), at: z.string(), reason: z.string().optional() });
export type Pause = z.infer<typeof Pause>;

export const Schedule = z
  .object({
    name: z.string(),
    agent: z.string(),
    input: z.unknown().optional(),
    cron: z.string().optional(),
    every: z.string().optional(),
    zone: z.string(),
    workingDays: z.boolean(),
    overlap: Overlap,
    catchUp: z.string(),
    requester: z.string(),
    paused: z.boolean(),
    pause: Pause.optional(),
    problem: z
      .string()
      .optional()
      .describe(
        'Why its next or its latest tick could not start a mission, or why Temporal does not have the schedule.',
      ),
    nextRuns: z.array(z.string()).describe('The next five times. None while it is paused.'),
    lastRuns: z.array(Tick).describe('The last five ticks, newest first.'),
    links: z.object({ temporal: z.string() }),
  })
  .meta({ id: 'Schedule' });
export type Schedule = z.infer<typeof Schedule>;
