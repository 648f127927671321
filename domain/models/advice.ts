import type { ModelErrorKind, TokenCounts } from './model.ts';
import type { ModelSpec } from './turn.ts';

/** The setting to change after an error of this kind, and the variable that stands for it without a `models:` entry. */
export function settingFor(kind: ModelErrorKind, name: string): string | undefined {
  const or = (variable: string) => (name === 'default' ? ` (or ${variable})` : '');
  if (kind === 'missing') return `If the model is retired or misnamed, change models.${name}${or('GODWIT_MODEL')}`;
  if (kind === 'output_limit') return `Change models.${name}.maxOutputTokens${or('GODWIT_MAX_OUTPUT_TOKENS')}`;
  return undefined;
}

/** A mission pins its models, so a change of settings reaches it only by a migration. */
export function adviceOn(kind: ModelErrorKind, name: string, missionId: string): string | undefined {
  const change = settingFor(kind, name);
  return change && `${change}, restart the workers, and run: godwit missions migrate ${missionId}`;
}

export function adviceOnFiles(name: string): string {
  return `The request held images or PDFs. If the model does not take them, set models.${name}.accepts.`;
}

/** Why a reply that was cut off holds nothing. Servers report a full context window as they do the output limit. */
export function noAnswerWithin({ model, maxOutputTokens }: ModelSpec, tokens: TokenCounts | undefined): string {
  const limit = `its limit of ${maxOutputTokens} output tokens`;
  return tokens && tokens.output < maxOutputTokens
    ? `${model} was cut off before it began to answer, after ${tokens.output} of ${limit}. Its server has a lower limit, or its context window is full.`
    : `${model} spent ${limit} on thinking, and gave no answer.`;
}
