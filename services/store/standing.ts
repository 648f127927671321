import { sql } from 'kysely';
import { METERS, type Meter } from '../../domain/budget.ts';
import type { Standing } from '../../domain/mission.ts';

export const METER_COLUMNS: Record<Meter, string> = {
  modelCalls: 'model_calls',
  toolCalls: 'tool_calls',
  inputTokens: 'input_tokens',
  outputTokens: 'output_tokens',
  costUsd: 'cost_usd',
};

const usage = METERS.map((meter) => `'${meter}', missions.${METER_COLUMNS[meter]}`).join(', ');

/** A row of `missions` as a `Standing`. */
export const STANDING = sql.raw<Standing>(`json_build_object(
  'head', missions.head, 'status', missions.status, 'budget', missions.budget::json, 'usage', json_build_object(${usage})
)`);
