import type { Command } from 'commander';
import type { SearchHit } from '../../domain/knowledge/document.ts';
import { connect } from '../connect.ts';
import { KINDS } from '../document-files.ts';
import { addDocuments, listDocuments } from '../document-upload.ts';
import { describeIndex } from '../index-progress.ts';
import { command, describeUnheld, note, type OutputOptions, print, table } from '../output.ts';

const PREVIEW_CHARACTERS = 300;

export function docsCommands(program: Command): void {
  const docs = program.command('docs').description('add, list, search and remove the documents that agents read');

  command(docs, 'add <paths...>', `add or replace ${KINDS} files; an id is the path inside the folder`)
    .option('--prefix <folder>', 'put this before every id, to keep several sources apart')
    .option('--readers <list>', 'limit to these, as role:finance,user:ada; "" opens to everyone (default: unchanged)')
    .option('--url <base>', 'where the folder is published; citations link to this plus the path')
    .option('--prune', 'remove every other document, or with --prefix every other one under it')
    .option('--dry-run', 'say what would be added and removed, and change nothing')
    .option('--no-wait', 'return once they are found by their words, before they are indexed by meaning')
    .action(addDocuments);

  command(docs, 'index', 'say how search ranks, and how far indexing has come').action(
    async (options: OutputOptions) => {
      const index = await (await connect()).documents.index();
      print(options, index, () => `Search ranks ${describeIndex(index)}.`);
    },
  );

  command(docs, 'list', 'list the documents that you may read').action(async (options: OutputOptions) => {
    const items = await listDocuments(await connect());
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

  command(
    docs,
    'readers <id> <list>',
    'limit a document to these, as role:finance,user:ada; "" opens it to everyone',
  ).action(async (id: string, list: string, options: OutputOptions) => {
    const changed = await (await connect()).documents.setReaders(id, [list]);
    for (const line of describeUnheld(changed)) note(line);
    print(options, changed, () => `${id} may be read by ${changed.readers.join(', ') || 'everyone'}.`);
  });

  command(docs, 'remove <id>', 'remove a document').action(async (id: string, options: OutputOptions) => {
    await (await connect()).documents.remove(id);
    print(options, { removed: id }, () => `Removed ${id}.`);
  });
}

function describeHit({ documentId, title, headings = [], page, text, score }: SearchHit): string {
  const characters = [...text.replace(/\s+/g, ' ')];
  const preview =
    characters.slice(0, PREVIEW_CHARACTERS).join('') + (characters.length > PREVIEW_CHARACTERS ? '…' : '');
  return `${documentId}${page ? `, page ${page}` : ''} (${score.toFixed(2)})\n  ${[...new Set([title, ...headings])].join(' > ')}\n  ${preview}`;
}
