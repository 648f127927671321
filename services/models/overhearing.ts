import { createParser } from 'eventsource-parser';
import { isRecord } from '../../domain/json.ts';
import type { TokenCounts } from '../../domain/model.ts';
import { parseJson } from './json-text.ts';

export interface Overheard {
  text?: string;
  tokens?: TokenCounts;
  finish?: 'length';
}

const OUT_OF_OUTPUT = ['length', 'max_tokens', 'max_output_tokens'];

/**
 * Picks text and usage out of a reply that is meant for someone else's SDK: Chat Completions, Responses or Anthropic's
 * Messages, streamed or whole. Of any other format it learns nothing, and objects to nothing.
 */
export class Overhearing {
  /** An error that came inside the stream. */
  error: string | undefined;
  readonly #onText: (text: string) => void;
  readonly #parser = createParser({ onEvent: ({ data }) => this.add(parseJson(data)) });
  readonly #usage: Record<string, unknown> = {};
  #text = '';
  #known = false;
  #finish: unknown;

  constructor(onText: (text: string) => void) {
    this.#onText = onText;
  }

  feed(piece: string): void {
    this.#parser.feed(piece);
  }

  /** One event of a stream, or a whole reply. */
  add(event: unknown): void {
    const at = (...path: (string | number)[]) => dig(event, path);
    const type = at('type');
    if (at('error')) this.error = JSON.stringify(event);
    this.#known ||= Array.isArray(at('choices')) || type === 'message_start' || type === 'response.created';
    this.#finish =
      at('choices', 0, 'finish_reason') ??
      at('delta', 'stop_reason') ??
      at('stop_reason') ??
      at('response', 'incomplete_details', 'reason') ??
      at('incomplete_details', 'reason') ??
      (type === 'response.completed' ? 'stop' : this.#finish);

    const usage = at('usage') ?? at('message', 'usage') ?? at('response', 'usage');
    for (const [name, count] of Object.entries(isRecord(usage) ? usage : {}))
      if (count !== null) this.#usage[name] = count;

    const blocks = [at('content') ?? [], [at('output') ?? []].flat().map((item) => dig(item, ['content']) ?? [])].flat(
      2,
    );
    const pieces = [
      at('choices', 0, 'delta', 'content') ?? at('choices', 0, 'message', 'content') ?? at('delta', 'text'),
      type === 'response.output_text.delta' ? at('delta') : undefined,
      ...blocks.map((block) => dig(block, ['text'])),
    ];
    const text = pieces.filter((piece) => typeof piece === 'string').join('');
    this.#text += text;
    if (text) this.#onText(text);
  }

  /** A stream that breaks off ends with no error, so a known format must have said that it finished. */
  get cutShort(): boolean {
    return this.#known && !this.#finish;
  }

  get summary(): Overheard {
    const finish = OUT_OF_OUTPUT.includes(String(this.#finish)) ? 'length' : undefined;
    return { text: this.#text || undefined, tokens: this.#tokens(), finish };
  }

  /** OpenAI's input includes what was cached, and Anthropic's does not. */
  #tokens(): TokenCounts | undefined {
    const count = (...path: string[]) => {
      const value = dig(this.#usage, path);
      return typeof value === 'number' && Number.isSafeInteger(value) && value >= 0 ? value : undefined;
    };
    const input = count('prompt_tokens') ?? count('input_tokens');
    if (input === undefined) return undefined;
    const included =
      count('prompt_tokens_details', 'cached_tokens') ?? count('input_tokens_details', 'cached_tokens') ?? 0;
    return {
      input: Math.max(input - included, 0),
      cacheRead: included || (count('cache_read_input_tokens') ?? 0),
      cacheWrite: count('cache_creation_input_tokens') ?? 0,
      output: count('completion_tokens') ?? count('output_tokens') ?? 0,
    };
  }
}

function dig(value: unknown, path: (string | number)[]): unknown {
  return path.reduce<unknown>(
    (part, key) => (part && typeof part === 'object' ? Reflect.get(part, key) : undefined),
    value,
  );
}
