import { Problem } from '../../domain/base/problem.ts';
import type { Budget, Usage } from '../../domain/budget/budget.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import { usableModels } from '../../domain/models/turn.ts';
import type { Limits } from './plan.ts';

const DEFAULT = { costUsd: 5, modelCalls: 1000 };

/** The limit over all of an evaluation's model calls, and a sentence that states it. */
export function limitOf({ maxCost, maxCalls }: Limits, manifests: Manifest[]): { limit: Budget; statement: string } {
  const models = manifests.flatMap(usableModels);
  const [unpriced] = models.find(([, { price }]) => !price) ?? [];
  if (unpriced && maxCost !== undefined)
    throw new Problem('invalid', `--max-cost needs models.${unpriced}.price. Without prices, use --max-calls.`);
  const limit: Budget = unpriced
    ? { modelCalls: maxCalls ?? DEFAULT.modelCalls }
    : { costUsd: maxCost ?? DEFAULT.costUsd, modelCalls: maxCalls };
  const parts = [
    limit.costUsd === undefined ? [] : `$${limit.costUsd}`,
    limit.modelCalls === undefined ? [] : counted(limit.modelCalls, 'model call'),
  ];
  const why = unpriced ? ` The model "${unpriced}" has no price, so there is no limit in dollars.` : '';
  const statement =
    models.length > 0
      ? `It spends at most ${parts.flat().join(' and ')}.${why}`
      : 'No model is configured, so it spends nothing.';
  return { limit, statement };
}

export function describeSpent({ costUsd, modelCalls }: Usage): string {
  return counted(modelCalls, 'model call') + (costUsd > 0 ? ` for $${costUsd.toFixed(4)}` : '');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
