import type { Entry } from '../../domain/ledger/entry.ts';
import type { TextEvent } from '../../domain/models/turn.ts';
import type { Chunk, StreamCursor, Wanted } from '../../services/store/ledger/text-chunks.ts';

interface Stream extends StreamCursor {
  sent: string;
}

/** What an entry means for a turn's text: the attempt that it `claims`, or the `text` that it records. */
export interface TextMark {
  step: string;
  claims?: number;
  text: string;
}

export function textMarkOf(entry: Entry): TextMark | undefined {
  if (entry.kind === 'turn') return { step: entry.step, text: (!entry.input.compact && entry.result?.text) || '' };
  if (entry.kind === 'fetch') return { step: entry.step, text: entry.text ?? '' };
  if (entry.kind === 'claim' && entry.reserved !== undefined)
    return { step: entry.step, claims: entry.attempt, text: '' };
  return entry.kind === 'failure' && entry.model ? { step: entry.step, text: '' } : undefined;
}

/**
 * Turns entries and chunks into one reader's text events. For each turn, the text since its last reset is always
 * the start of one attempt's reply, and is the whole recorded reply by the time the turn's entry is sent.
 */
export class TextEvents {
  readonly #streams = new Map<string, Stream>();
  readonly #resumed: boolean;
  /** The reader reconnected during a turn, whose claim entry lies before the point of resumption. */
  #midTurn: boolean;

  constructor(reader: { resumed: boolean; callsInFlight: boolean }) {
    this.#resumed = reader.resumed;
    this.#midTurn = reader.resumed && reader.callsInFlight;
  }

  get expectsText(): boolean {
    return this.#midTurn || this.#streams.size > 0;
  }

  get wanted(): Omit<Wanted, 'missionId'> {
    const cursors = Array.from(this.#streams.values(), ({ step, attempt, place }) => ({ step, attempt, place }));
    return { cursors, beginnings: this.#midTurn };
  }

  /** What to send ahead of an entry. */
  *before(mark: TextMark | undefined): Generator<TextEvent> {
    this.#midTurn = false;
    if (!mark) return;
    const { step, claims, text } = mark;
    const stream = this.#streams.get(step);
    this.#streams.delete(step);
    if (claims) this.#streams.set(step, { step, attempt: claims, place: 0, sent: '' });

    // Without a tracked stream, a reader that reconnected may still hold text from its earlier connection.
    const stale = stream ? !text.startsWith(stream.sent) : this.#resumed && claims !== 1;
    if (stale) yield { kind: 'reset', step };
    const rest = stale || !stream ? text : text.slice(stream.sent.length);
    if (rest) yield { kind: 'text', step, text: rest };
  }

  *from(chunks: Chunk[]): Generator<TextEvent> {
    for (const { step, attempt, place, text } of chunks) {
      if (this.#midTurn && !this.#streams.has(step)) {
        this.#streams.set(step, { step, attempt, place: 0, sent: '' });
        yield { kind: 'reset', step };
      }
      const stream = this.#streams.get(step);
      if (stream?.attempt !== attempt || stream.place !== place) continue;
      stream.place++;
      stream.sent += text;
      yield { kind: 'text', step, text };
    }
  }
}
