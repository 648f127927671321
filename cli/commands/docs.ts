import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import type { Command } from 'commander';
import { ApiError, ConnectionError, paginate } from '../../client/http.ts';
import type { DocumentSummary, SearchHit } from '../../domain/document.ts';
import { connect } from '../connect.ts';
import { findDocuments } from '../document-files.ts';
import { command, note, type OutputOptions, print, table } from '../output.ts';

const PROGRESS_EVERY_MS = 1000;
const PREVIEW_CHARACTERS = 300;

interface AddOptions extends OutputOptions {
  prefix?: string;
  readers?: string;
}

export function docsCommands(program: Command): void {
  const docs = program.command('docs').description('add, list, search and remove the documents that agents read');

  command(docs, 'add <paths...>', 'add or replace Markdown and text files; an id is the path inside the given folder')
    .option('--prefix <folder>', 'put this before every id, to keep several sources apart')
    .option('--readers <list>', 'limit to these, as role:finance,user:ada; "" opens to everyone (default: unchanged)')
    .action(add);

  command(docs, 'list', 'list the documents that you may read').action(async (options: OutputOptions) => {
    const client = await connect();
    const items: DocumentSummary[] = [];
    for await (const item of paginate((cursor) => client.documents.list({ cursor, limit: 1000 }))) items.push(item);
    const rows = items.map(({ id, title, readers }) => [id, title, readers.join(', ') || 'everyone']);
    print(options, { items }, () => (rows.length > 0 ? table(['ID', 'TITLE', 'READERS'], rows) : 'No documents.'));
  });

  command(docs, 'search <words...>', 'show the best passage of each matching document')
    .option('--limit <count>', 'the most documents to show', Number, 10)
    .action(async (words: string[], options: OutputOptions & { limit: number }) => {
      const client = await connect();
      const { items } = await client.documents.search(words.join(' '), { limit: options.limit });
      print(options, { items }, () => items.map(describeHit).join('\n\n') || 'Nothing found.');
    });

  command(docs, 'remove <id>', 'remove a document').action(async (id: string, options: OutputOptions) => {
    await (await connect()).documents.remove(id);
    print(options, { removed: id }, () => `Removed ${id}.`);
  });
}

async function add(paths: string[], options: AddOptions): Promise<void> {
  const client = await connect();
  const { files, skipped, failed } = await findDocuments(paths);
  for (const { path, reason } of skipped) note(`Skipped ${path}: ${reason}`);
  for (const { path, reason } of failed) note(`Failed ${path}: ${reason}`);
  if (files.length + failed.length === 0) throw new Error(`No Markdown or text files in ${paths.join(', ')}.`);

  const readers = options.readers === undefined ? undefined : [options.readers];
  const added: string[] = [];
  let reportedAt = 0;
  for (const [index, file] of files.entries()) {
    if (Date.now() - reportedAt >= PROGRESS_EVERY_MS) {
      note(`Adding ${index + 1} of ${files.length}: ${file.id}`);
      reportedAt = Date.now();
    }
    try {
      const id = posix.join(options.prefix ?? '', file.id);
      await client.documents.put({ id, bytes: await readFile(file.path), readers });
      added.push(id);
    } catch (error) {
      if (!(error instanceof Error) || stopsEveryFile(error)) throw error;
      failed.push({ path: file.path, reason: error.message });
      note(`Failed ${file.path}: ${error.message}`);
    }
  }

  const count = `${added.length} document${added.length === 1 ? '' : 's'}`;
  print(
    options,
    { added, skipped, failed },
    () => `Added ${count}; ${skipped.length} skipped, ${failed.length} failed.`,
  );
  if (failed.length > 0) process.exitCode = 1;
}

function stopsEveryFile(error: Error): boolean {
  if (!(error instanceof ApiError)) return error instanceof ConnectionError;
  const badReaders = error.problem.errors?.some(({ field }) => field.startsWith('readers'));
  return badReaders || [401, 403, 503].includes(error.status);
}

function describeHit({ documentId, title, headings = [], text, score }: SearchHit): string {
  const characters = [...text.replace(/\s+/g, ' ')];
  const preview =
    characters.slice(0, PREVIEW_CHARACTERS).join('') + (characters.length > PREVIEW_CHARACTERS ? '…' : '');
  return `${documentId} (${score.toFixed(2)})\n  ${[...new Set([title, ...headings])].join(' > ')}\n  ${preview}`;
}
