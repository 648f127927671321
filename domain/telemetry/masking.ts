import { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { Redaction } from '../tools/policy.ts';

/** `tracing:` in the configuration. */
export const TracingSettings = z.strictObject({
  /** With false, no input, output, error message or comment is exported. */
  content: z.boolean().default(true),
  /** Patterns to mask in addition to `policy.redact`, which always applies. */
  mask: z.array(Redaction).default([]),
  /** The most characters of one input or output. Too high, and a proxy may reject the span. */
  maxLength: z.int().min(100).max(1_000_000).default(50_000),
});
export type TracingSettings = z.infer<typeof TracingSettings>;

const MARK = '[redacted]';
const WHITESPACE: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const SHORTEST_CLIP = 100;

/** Masks the text that spans and scores export. It masks before it clips, since clipping could split a match. */
export class Masking {
  readonly #settings: TracingSettings;
  readonly #patterns: RegExp[];
  readonly #withoutSecrets: (text: string) => string;

  constructor(settings: TracingSettings, withoutSecrets: (text: string) => string) {
    this.#settings = settings;
    this.#patterns = settings.mask.map(({ pattern, ignoreCase }) => new RegExp(pattern, ignoreCase ? 'gi' : 'g'));
    this.#withoutSecrets = withoutSecrets;
  }

  /** Masks a name or a label, which is exported even with `content: false`. */
  label(text: string): string {
    const mask = (part: string) =>
      this.#patterns.reduce((rest, pattern) => rest.replace(pattern, (match) => match && MARK), part);
    const masked = mask(this.#withoutSecrets(text.toWellFormed()));
    // Also match unescaped text: Markdown writes sk_live as sk\_live, and truncated JSON has \n for a line break.
    const unescaped = masked.replace(/\\([!-/:-@[-`{-~nrt])/g, (_all, char: string) => WHITESPACE[char] ?? char);
    const again = unescaped === masked ? masked : mask(unescaped);
    return again === unescaped ? masked : again;
  }

  /** Masks a value and serializes it, unless it is text. Clips its strings first, to keep the JSON valid. */
  content(value: unknown): string | undefined {
    const { content, maxLength } = this.#settings;
    if (!content || value === undefined) return undefined;
    const masked = this.value(value);
    if (typeof masked === 'string') return clip(masked, maxLength);
    for (let limit = maxLength; ; limit = Math.floor(limit / 2)) {
      const json = JSON.stringify(masked, (_key, part) => (typeof part === 'string' ? clip(part, limit) : part));
      if (json.length <= maxLength || limit <= SHORTEST_CLIP) return clip(json, maxLength);
    }
  }

  /** Masks the texts, numbers and keys of a JSON value, and keeps its shape. */
  value(value: unknown): unknown {
    if (typeof value === 'string') return this.label(this.#insideJson(value));
    if (typeof value === 'number') return this.label(String(value)) === String(value) ? value : MARK;
    if (Array.isArray(value)) return value.map((part) => this.value(part));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [this.label(key), this.value(part)]));
  }

  /** Prompts and arguments are often JSON in a string, whose escapes would hide a match. */
  #insideJson(text: string): string {
    if (this.#patterns.length === 0 || !/^\s*[[{]/.test(text)) return text;
    try {
      const value = JSON.parse(text);
      const masked = JSON.stringify(this.value(value));
      return masked === JSON.stringify(value) ? text : masked;
    } catch {
      return text;
    }
  }
}
