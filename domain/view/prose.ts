import { clip } from '../base/text.ts';
import type { TextEvent } from '../models/turn.ts';
import { MAX_MESSAGE } from '../threads/thread.ts';

/** A block of text is its pieces in order. Blocks may overlap, as parallel turns do. */
export type ProseView =
  { kind: 'textStart'; id: string } | { kind: 'text'; id: string; text: string } | { kind: 'textEnd'; id: string };

/** Protocols cannot take text back, so a failed attempt's text stays, and ends with this. */
export const INTERRUPTED = ' [interrupted]';

/** Whether a turn wants structured output is known only from its entry, so text that may be JSON waits for that. */
const MAY_BE_DATA = /^\s*(?:[{[`]|$)/;

/** Folds one reader's text events into blocks, one for each attempt at a turn. */
export class Prose {
  /** A block has an id once it is shown. */
  readonly #blocks = new Map<string, { id?: string; text: string }>();
  #count = 0;
  #last = '';

  get isMidText(): boolean {
    return [...this.#blocks.values()].some(({ id }) => id);
  }

  /** Whether this is the last whole block that was shown, as a tool loop's answer is. */
  hasSaid(text: string): boolean {
    return this.#last === text;
  }

  *take(event: TextEvent): Generator<ProseView> {
    const block = this.#blocks.get(event.step) ?? { text: '' };
    if (event.kind === 'reset') return yield* this.#interrupt(event.step);
    this.#blocks.set(event.step, block);
    block.text += event.text;
    if (block.id) yield { kind: 'text', id: block.id, text: event.text };
    else if (!MAY_BE_DATA.test(block.text)) yield* this.#show(block);
  }

  /** The step's outcome has been recorded, so its text is whole. */
  *recorded(step: string): Generator<ProseView> {
    const block = this.#blocks.get(step);
    this.#blocks.delete(step);
    if (block && !block.id && block.text.trim()) yield* this.#show(block);
    if (!block?.id) return;
    this.#last = clip(block.text, MAX_MESSAGE);
    yield { kind: 'textEnd', id: block.id };
  }

  /** Ends the blocks whose turns will never be recorded. */
  *close(): Generator<ProseView> {
    for (const step of [...this.#blocks.keys()]) yield* this.#interrupt(step);
  }

  *#show(block: { id?: string; text: string }): Generator<ProseView> {
    block.id = `text-${++this.#count}`;
    yield { kind: 'textStart', id: block.id };
    yield { kind: 'text', id: block.id, text: block.text };
  }

  *#interrupt(step: string): Generator<ProseView> {
    const id = this.#blocks.get(step)?.id;
    this.#blocks.delete(step);
    if (!id) return;
    yield { kind: 'text', id, text: INTERRUPTED };
    yield { kind: 'textEnd', id };
  }
}

/** A text that is known whole, as one block. */
export function say(id: string, text: string): ProseView[] {
  if (!text) return [];
  return [
    { kind: 'textStart', id },
    { kind: 'text', id, text },
    { kind: 'textEnd', id },
  ];
}
