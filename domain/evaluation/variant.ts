import { Problem } from '../base/problem.ts';
import type { ModelSettings } from '../models/model.ts';

/** The working folder's code, with another version or model if they are set. */
export interface Variant {
  version?: string;
  /** Each `by` takes the place of the configured model `name`, or without a name, of all. */
  models: { name?: string; by: string }[];
}

const PART = /^(?:version:(?<version>.+)|model:(?:(?<name>[\w-]+)=)?(?<by>[\w-]+))$/;

/** Reads `folder`, or a list of `version:V`, `model:NEW` and `model:OLD=NEW`. */
export function parseVariant(text: string, field: string, others = ''): Variant {
  const variant: Variant = { models: [] };
  for (const part of text === 'folder' ? [] : text.split(',')) {
    const { version, name, by } = PART.exec(part.trim())?.groups ?? {};
    if (version) variant.version = version;
    else if (by) variant.models.push({ name, by });
    else {
      const message = `must be ${others}folder, version:VERSION, model:NAME or model:OLD=NEW, where NAME is one under models`;
      throw Problem.invalid([{ field, message }]);
    }
  }
  return variant;
}

/** A model that is put in has no fallback, so that its scores are its own. */
export function withModels(configured: Record<string, ModelSettings>, { models }: Variant, field: string) {
  const replaced = { ...configured };
  for (const { name, by } of models) {
    const unknown = [name ?? by, by].find((each) => !Object.hasOwn(configured, each));
    if (unknown) {
      const message = `there is no model "${unknown}". Configured: ${Object.keys(configured).join(', ') || 'none'}`;
      throw Problem.invalid([{ field, message }]);
    }
    for (const each of name ? [name] : ['default', ...Object.keys(configured)])
      replaced[each] = { ...(configured[by] as ModelSettings), fallback: undefined };
  }
  return replaced;
}
