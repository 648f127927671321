import { boundary, clip, excerpt } from '../base/text.ts';
import { type FileRef, MAX_FILES } from '../files/file.ts';
import { refsIn } from '../files/references.ts';
import type { EntryOf, Outcome } from '../ledger/entry.ts';
import { showJson } from '../tools/binary.ts';
import { type Attached, FILE_TEXT_LIMIT } from './media.ts';
import type { ModelMessage } from './model.ts';
import { type CallResult, READ_RESULT, RESULT_LIMIT, type TurnInput } from './turn.ts';

/** The outcomes that results refer to, by step. */
export type ToolEntries = ReadonlyMap<string, Answer>;
type Answer = Outcome & { editedInput?: unknown };

/** A message whose files are still references. Their form depends on the model that it goes to. */
export type Said = ModelMessage & { files?: Attached[] };

/** The most characters repeated verbatim of the first prompt after compaction, and of an edited input. */
const KEPT_CHARS = 4000;

const LEFT_OUT = '[Earlier messages are left out.]';

/** The messages that a model is sent: the fold of one conversation's turns. Only compaction rewrites them. */
export class Conversation {
  messages: Said[] = [];
  /** The latest turn, unless a compaction followed it. */
  last: EntryOf<'turn'> | undefined;
  /** The steps whose results the model has seen, and so may page through with `read_result`. */
  readonly #shown = new Set<string>();
  /** The files that the model has been told of, by id. It may ask for these with `read_result` too. */
  readonly #files = new Map<string, FileRef>();
  #opening: string | undefined;

  apply(entry: EntryOf<'turn'>, tools: ToolEntries): void {
    const { result, native } = entry;
    // After a truncation, the first turn may hold results of calls that are no longer visible. Drop them.
    const orphaned = this.messages.length === 0 && !entry.input.compact && entry.input.results?.length;
    const input = orphaned ? { ...entry.input, results: [], prompt: entry.input.prompt ?? LEFT_OUT } : entry.input;
    if (!result) return;
    if (input.compact) {
      const summary = `${this.#opening ?? ''}\n\n[A summary stands in for the conversation since.]\n${result.text}`;
      this.messages = [{ role: 'user', text: summary + this.#filesSoFar() }, ...this.unanswered];
      this.last = undefined;
      return;
    }
    this.#opening ??= input.prompt && clip(input.prompt, KEPT_CHARS);
    const added = this.additions(input, tools);
    this.messages.push(...added, { role: 'assistant', text: result.text, calls: result.calls, native });
    for (const { file } of added.flatMap(({ files = [] }) => files)) this.#files.set(file.$file, file);
    for (const each of input.results ?? []) if ('step' in each && each.offset === undefined) this.#shown.add(each.step);
    this.last = entry;
  }

  /** The tool results and the prompt that a turn adds. */
  additions({ results = [], prompt, files, resultLimit }: TurnInput, tools: ToolEntries): Said[] {
    const shrunkTo = resultLimit && (resultLimit / RESULT_LIMIT) * FILE_TEXT_LIMIT;
    const attach = (refs: FileRef[] = [], offset?: number) =>
      refs.length > 0 && { files: refs.map((file) => ({ file, offset, shrunkTo })) };
    const answers = results.map((result): Said => {
      if ('text' in result) return { role: 'tool', text: result.text, isError: result.isError };
      const { step, offset } = result;
      const file = offset === undefined ? undefined : this.#files.get(step);
      if (file) return { role: 'tool', text: '', ...attach([file], offset) };
      const refs = offset === undefined ? refsIn(tools.get(step)?.result) : [];
      const { text, isError } = this.#answer(result, tools, resultLimit ?? RESULT_LIMIT);
      const rest = refs.length > MAX_FILES ? `\n[Only the first ${MAX_FILES} of its ${refs.length} files follow.]` : '';
      return { role: 'tool', text: text + rest, isError, ...attach(refs.slice(0, MAX_FILES)) };
    });
    if (prompt === undefined && !files) return answers;
    return [...answers, { role: 'user', text: prompt ?? '', ...attach(files) }];
  }

  /** The last message, if its calls await results. Drops `native`: signed thinking is invalid after compaction. */
  get unanswered(): ModelMessage[] {
    const last = this.messages.at(-1);
    return last?.role === 'assistant' && last.calls.length > 0 ? [{ ...last, native: undefined }] : [];
  }

  /** A summary may misspell a reference or leave it out, so they are listed beside it. */
  #filesSoFar(): string {
    const lines = [...this.#files.values()].slice(-MAX_FILES).map((file) => JSON.stringify(file));
    const heading = `[The latest files, which are no longer shown. If you have ${READ_RESULT.name}, it shows one again, given its $file as id and the offset 0.]`;
    return lines.length > 0 ? `\n\n${heading}\n${lines.join('\n')}` : '';
  }

  #answer({ step, offset }: Extract<CallResult, { step: string }>, tools: ToolEntries, limit: number) {
    const entry = offset === undefined || this.#shown.has(step) ? tools.get(step) : undefined;
    if (!entry) return { text: `There is no result with the id ${step}.`, isError: true };

    const whole = textOf(entry);
    const start = boundary(whole, offset ?? 0);
    const end = boundary(whole, start + limit);
    const rest = JSON.stringify({ id: step, offset: end });
    const note = `\n[Cut at character ${end} of ${whole.length}. For more, call ${READ_RESULT.name} with ${rest}.]`;
    return { text: excerpt(whole, start, end) + (end < whole.length ? note : ''), isError: entry.error !== undefined };
  }
}

function textOf({ result, error, editedInput }: Answer): string {
  const outcome = error?.message ?? (typeof result === 'string' ? result : showJson(result ?? null));
  if (editedInput === undefined) return outcome;
  return `[An approver changed the input of this call to ${clip(JSON.stringify(editedInput), KEPT_CHARS)}.]\n${outcome}`;
}
