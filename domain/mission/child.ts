import type { JsonSchema } from '../base/schema.ts';
import type { MissionStatus } from './mission.ts';

/** The most generations below a submitted mission. Stops an agent that spawns itself forever. */
export const MAX_DEPTH = 8;

/** An agent that another may start. Without `version`, a child gets the one that is current when it starts. */
export interface ChildSpec {
  name: string;
  version?: string;
  description: string;
  input: JsonSchema;
  /** The default, which a spawn may override. */
  detached: boolean;
}

/** A child's link to its parent. Both lists run from the parent upwards. */
export interface Parent {
  id: string;
  /** The parent's step that started it. */
  step: string;
  /** The missions whose budgets it draws on. */
  ancestors: string[];
  /** The ancestors whose stopping also stops the child. Empty if it is detached. */
  leaders: string[];
}

/** An open child that is not detached, as its parent's ledger records it. */
export interface OpenChild {
  missionId: string;
  status: MissionStatus;
  /** The parent has asked it to stop. */
  stopping?: true;
  /** It got this status by beginning or ending a sleep. */
  quiet?: true;
}

/** Without a version, the current one. */
export type ChildRef = Pick<ChildSpec, 'name' | 'version'>;
