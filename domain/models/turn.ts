import type { JsonSchema } from '../base/schema.ts';
import type { FileRef } from '../files/file.ts';
import type { Manifest } from '../mission/manifest.ts';
import type { ShownFile } from './media.ts';
import type { ModelReply, ModelSettings } from './model.ts';

/** The part of a model that a mission pins. Its address, secrets and limit are always the deployed ones. */
export type ModelSpec = Omit<ModelSettings, 'baseUrl' | 'apiKey' | 'headers' | 'limit'>;

/** The result of one of the model's calls: a reference to a tool's step, or text that the agent supplies. */
export type CallResult = { step: string; offset?: number } | { text: string; isError?: boolean };

/** What a turn adds to its conversation, and how the model is asked. */
export interface TurnInput {
  conversation: string;
  branch?: string;
  model?: string;
  instructions?: string;
  results?: CallResult[];
  prompt?: string;
  files?: FileRef[];
  tools?: string[];
  /** The JSON Schema of the final answer. */
  format?: JsonSchema;
  maxOutputTokens?: number;
  /** Gives the agent an error where the mission would otherwise block. */
  optional?: boolean;
  /** The most characters of each result that the model sees. Default `RESULT_LIMIT`. */
  resultLimit?: number;
  /** Instead of continuing the conversation, summarize it from at most this share of its text. */
  compact?: number;
}

export type TurnResult = Pick<ModelReply, 'text' | 'calls' | 'finish'> & {
  /** Its long integers are read with all their digits. Release 0.1.0 rounded them, and its turns must replay so. */
  exact?: true;
  /** How the files that the turn added were shown. Absent if there were none. */
  shown?: ShownFile[];
};

export const RESULT_LIMIT = 20_000;

/** A pseudo-tool for paging through a long result. It runs nothing: its answer is a `CallResult` with an offset. */
export const READ_RESULT = {
  name: 'read_result',
  description: 'Read more of a tool result that was cut short. Use it only where a result says so.',
  input: {
    type: 'object',
    properties: { id: { type: 'string' }, offset: { type: 'integer', minimum: 0 } },
    required: ['id', 'offset'],
  },
};

/** A model and those that it falls back on, in order. */
export function withFallbacks(models: Record<string, ModelSpec>, first: string): string[] {
  const names: string[] = [];
  for (let name: string | undefined = first; name && !names.includes(name); name = models[name]?.fallback) {
    names.push(name);
  }
  return names;
}

/** The pinned models that a mission may call. Code may name any model in a turn. */
export function usableModels({ declared, model, models }: Pick<Manifest, 'declared' | 'model' | 'models'>) {
  const usable = declared ? withFallbacks(models, model ?? 'default') : undefined;
  return Object.entries(models).filter(([name]) => usable?.includes(name) ?? true);
}

/** An error message if the model or one of its fallbacks has no price, which a cost budget needs. */
export function missingPrice(models: Record<string, ModelSpec>, first: string): string | undefined {
  const name = withFallbacks(models, first).find((each) => !models[each]?.price);
  return name && `A cost budget needs a price for the model "${name}": set models.${name}.price.`;
}

/** Model text on the event stream. A `reset` says to discard the step's text so far. */
export type TextEvent = { kind: 'text'; step: string; text: string } | { kind: 'reset'; step: string };

export function noModel(name: string): string {
  const how = name === 'default' ? 'GODWIT_MODEL and a key, or models.default' : `models.${name}`;
  return `There is no model "${name}": set ${how} in godwit.yaml.`;
}
