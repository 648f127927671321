import type { FileRef } from '../files/file.ts';
import type { Said } from './conversation.ts';
import {
  type Attached,
  FILE_TEXT_LIMIT,
  type FileInspector,
  MAX_READ_BYTES,
  type MediaMeasure,
  objection,
  PER_REQUEST,
  type ShownFile,
  tokensOf,
} from './media.ts';
import type { Media, ModelMessage } from './model.ts';
import { type ModelSpec, READ_RESULT } from './turn.ts';

export interface Showing {
  messages: ModelMessage[];
  /** The images and PDFs in the messages, in order. */
  media: { id: string; most: number; likely: number }[];
  /** The files of the messages that this turn adds. */
  shown: ShownFile[];
  /** Earlier turns' files took room that one of this turn's needed. */
  crowded: boolean;
}

interface Setting {
  spec: ModelSpec;
  /** The files that the mission may use, as they are stored. */
  usable: FileRef[];
  inspector: FileInspector;
  /** Whether the model is offered `read_result`. */
  canPage: boolean;
}

type Room = typeof PER_REQUEST;
type Form = Pick<ShownFile, 'as' | 'note'> & { text?: string; measure?: MediaMeasure };

const FULL: Record<keyof Room, string> = {
  images: `${PER_REQUEST.images} images`,
  pages: `${PER_REQUEST.pages} pages of PDFs`,
  bytes: `${PER_REQUEST.bytes / 2 ** 20} MB of images and PDFs`,
  characters: `${PER_REQUEST.characters} characters of text from files`,
  files: `${PER_REQUEST.files} files`,
};

/**
 * Puts each file into its message, in the best form that the model takes. A file's form depends only on the files before
 * it, so a longer conversation starts with the same bytes, as prompt caches and signed thinking require.
 */
export async function presentFiles(said: Said[], { spec, usable, inspector, canPage }: Setting): Promise<Showing> {
  const showing: Showing = { messages: [], media: [], shown: [], crowded: false };
  const stored = new Map(usable.map((file) => [file.$file, file]));
  const seen = new Map<string, Form>();
  const left = { ...PER_REQUEST };
  /** Set once this turn's messages are reached. */
  let leftByEarlier: Room | undefined;

  /** Takes room in the request, or says which limit leaves none. */
  function take(wanted: Partial<Room>): string | undefined {
    const amounts = Object.entries(wanted) as [keyof Room, number][];
    const [short, amount = 0] = amounts.find(([name, each]) => each > left[name]) ?? [];
    if (!short) {
      for (const [name, each] of amounts) left[name] -= each;
      return undefined;
    }
    const full = PER_REQUEST[short];
    showing.crowded ||= amount <= full && (leftByEarlier?.[short] ?? full) < full;
    return `One request holds at most ${FULL[short]}.`;
  }

  async function formOf({ file, offset = 0, shrunkTo }: Attached): Promise<Form> {
    if (file.size > MAX_READ_BYTES) return nothing(`A file over ${MAX_READ_BYTES / 2 ** 20} MB is not opened.`);
    const full = take({ files: 1 });
    if (full) return nothing(full);
    const measure = await inspector.measure(file);
    if ('unreadable' in measure) return nothing(measure.unreadable);
    if (measure.kind === 'other' || (measure.kind === 'pdf' && offset > 0)) return asText(file, offset, shrunkTo);
    const why =
      objection(spec, file, measure) ??
      (shrunkTo ? 'It does not fit the context.' : undefined) ??
      take({ bytes: file.size, ...(measure.kind === 'pdf' ? { pages: measure.pages } : { images: 1 }) });
    if (!why) return { as: measure.kind, measure };
    if (measure.kind === 'image') return nothing(why);
    const form = await asText(file, offset, shrunkTo);
    return { ...form, note: sentences(why, form.as === 'text' && 'This is only its text.', form.note) };
  }

  async function asText(file: FileRef, offset: number, limit = FILE_TEXT_LIMIT): Promise<Form> {
    const excerpt = await inspector.excerpt(file, offset, limit);
    if ('unreadable' in excerpt) return nothing(excerpt.unreadable);
    const { text, end, length, warnings } = excerpt;
    const full = take({ characters: text.length });
    if (full) return nothing(full);
    const more =
      canPage && `For more, call ${READ_RESULT.name} with ${JSON.stringify({ id: file.$file, offset: end })}.`;
    const cut = end < length && sentences(`Cut at character ${end} of ${length}.`, more);
    return { as: 'text', text, note: sentences(...warnings, cut) };
  }

  const firstNew = said.findLastIndex(({ role }) => role === 'assistant') + 1;
  for (const [place, { files = [], ...message }] of said.entries()) {
    if (place === firstNew) leftByEarlier = { ...left };
    const texts = message.text ? [message.text] : [];
    const media: Media[] = [];
    for (const attached of files) {
      const file = stored.get(attached.file.$file);
      const { $file: id, name, type, size } = file ?? attached.file;
      const reference = JSON.stringify({ $file: id, name, type, size });
      const earlier = attached.offset === undefined ? seen.get(id) : undefined;
      const form =
        earlier ?? (file ? await formOf({ ...attached, file }) : nothing('It is not a file of this mission.'));
      const { as, note, text, measure } = form;
      if (as !== 'nothing') seen.set(id, form);
      if (place >= firstNew) showing.shown.push({ id, name, as, note });

      const label = note ? `[File ${reference}. ${note}]` : `[File ${reference}]`;
      if (earlier) texts.push(`[File ${reference}. It is shown earlier.]`);
      else if (as === 'nothing') texts.push(`[File ${reference}. It cannot be shown. ${note}]`);
      else if (!file || !measure) texts.push(`${label}\n${text}\n[End of the file's text]`);
      else {
        media.push({
          label,
          file,
          kind: measure.kind,
          type: measure.kind === 'pdf' ? 'application/pdf' : measure.type,
        });
        showing.media.push({ id, ...tokensOf(measure, spec) });
      }
    }
    showing.messages.push({ ...message, text: texts.join('\n\n'), ...(media.length > 0 && { media }) });
  }
  return showing;
}

function nothing(note: string): Form {
  return { as: 'nothing', note };
}

function sentences(...parts: (string | false | undefined)[]): string | undefined {
  return parts.filter(Boolean).join(' ') || undefined;
}
