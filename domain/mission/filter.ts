import { z } from 'zod';
import { pageOf } from '../base/page.ts';
import { Name, Slug } from '../base/text.ts';
import { DateOrTime } from '../base/time.ts';
import { Principal } from '../identity/identity.ts';
import { BLOCK_CAUSES } from '../waits/block.ts';
import { Mission, MissionStatus } from './mission.ts';
import { termsOfQuery } from './terms.ts';

const Label = z.string().includes(':', 'must read key:value');

const Words = z
  .string()
  .max(200)
  .refine((text) => termsOfQuery(text).length > 0, 'must hold a letter or a digit');

/** Every field narrows the list further. */
export const MissionFilter = z.object({
  status: MissionStatus.optional(),
  agent: Slug.optional(),
  version: Name.optional().describe('the version that it now runs on'),
  key: Name.optional().describe('its business key'),
  requester: Name.optional().describe('a subject, as a mission shows it'),
  threadId: Name.optional(),
  parentId: Name.optional(),
  copyOf: Name.optional().describe('only its forks and the missions that were told of it, which erasing copies takes'),
  label: z
    .union([Label, z.array(Label).max(200)], 'must read key:value')
    .optional()
    .describe('`key:value`; repeat it to require several'),
  from: DateOrTime.optional().describe('created at this time or later; a date is its midnight in UTC'),
  to: DateOrTime.optional().describe('created before this time; a date is its midnight in UTC'),
  blocked: z.enum(BLOCK_CAUSES).optional().describe('with an open block of this cause'),
  owner: Principal.optional().describe('with an open wait of this owner: `user:ID` or `role:NAME`'),
  overdue: z.stringbool().optional().describe('with an open wait that is past its deadline, reminded or escalated'),
  q: Words.optional().describe('with all of these words in its input, in any case and with or without accents'),
});
export type MissionFilter = z.infer<typeof MissionFilter>;

export const MissionPage = pageOf(Mission).extend({
  incomplete: z
    .literal(true)
    .optional()
    .describe('`q` may have missed some, since missions that an earlier release stored are still being indexed.'),
});
export type MissionPage = z.infer<typeof MissionPage>;
