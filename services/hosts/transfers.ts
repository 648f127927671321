import { PassThrough } from 'node:stream';
import { z } from 'zod';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { FileRef, type MissionFiles } from '../../domain/files/file.ts';

const MAX_TRANSFERS = 100;
/** 1 MiB, in base64. */
const MAX_PIECE_CHARS = 1_398_104;

const Read = z.object({ transfer: z.int(), file: FileRef });
const Write = z.object({
  transfer: z.int(),
  name: z.string(),
  type: z.string(),
  data: z.base64().max(MAX_PIECE_CHARS).nullable(),
});

/** The files that one run or tool call is reading or writing. A piece is a message, so no file holds up the channel. */
export class Transfers {
  readonly #files: MissionFiles;
  readonly #reads = new Map<number, Promise<AsyncIterator<Buffer>>>();
  readonly #writes = new Map<number, { content: PassThrough; stored: Promise<FileRef> }>();

  constructor(files: MissionFiles) {
    this.#files = files;
  }

  /** The next piece in base64, or null after the last. */
  async read(params: unknown): Promise<string | null> {
    const { transfer, file } = parsed(Read, params);
    const begin = () => this.#files.stream(file).then((pieces) => pieces[Symbol.asyncIterator]());
    return this.#advance(this.#reads, transfer, begin, async (pieces) => {
      const { done, value } = await (await pieces).next();
      return done ? { last: true, reply: null } : { reply: value.toString('base64') };
    });
  }

  /** Takes the next piece. `data: null` ends the file, and gets its reference. */
  async write(params: unknown): Promise<FileRef | null> {
    const { transfer, name, type, data } = parsed(Write, params);
    const begin = () => {
      const content = new PassThrough().on('error', () => {});
      const stored = this.#files.create({ name, type, content });
      // The next piece reports the error, if the host sends one.
      stored.catch(() => {});
      return { content, stored };
    };
    return this.#advance(this.#writes, transfer, begin, async ({ content, stored }) => {
      if (data === null) return { last: true, reply: await (content.end() && stored) };
      const taken = new Promise((resolve) => content.write(Buffer.from(data, 'base64'), resolve));
      await Promise.race([taken, stored]);
      return { reply: null };
    });
  }

  /** Removes what has been stored of the files that were not finished. */
  abandon(): void {
    for (const { content } of this.#writes.values()) content.destroy(new Error('The host did not finish the file.'));
  }

  async #advance<State, Reply>(
    open: Map<number, State>,
    transfer: number,
    begin: () => State,
    next: (state: State) => Promise<{ last?: true; reply: Reply | null }>,
  ): Promise<Reply | null> {
    if (!open.has(transfer) && open.size >= MAX_TRANSFERS)
      throw new Error(`At most ${MAX_TRANSFERS} files can be read, or written, at once.`);
    const state = open.get(transfer) ?? begin();
    open.set(transfer, state);
    try {
      const { last, reply } = await next(state);
      if (last) open.delete(transfer);
      return reply;
    } catch (error) {
      open.delete(transfer);
      throw error;
    }
  }
}

function parsed<Schema extends z.ZodType>(schema: Schema, params: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(params);
  if (error) throw Problem.invalid(fieldErrors(error));
  return data;
}
