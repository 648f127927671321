import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type Command, Option } from 'commander';
import type { DirectoryImportOptions } from '../../client/directory.ts';
import { ApiError } from '../../client/http.ts';
import type { EntityKind, ImportResult } from '../../domain/directory.ts';
import { connect } from '../connect.ts';
import { command, note, type OutputOptions, print, table } from '../output.ts';

/** People come first, so that "employees-by-department.csv" holds people. */
const KINDS: Record<EntityKind, { plural: string; fileName: RegExp }> = {
  person: { plural: 'people', fileName: /people|person|employee|staff|user|worker|member|roster/i },
  team: { plural: 'teams', fileName: /(?<![a-z])(teams|departments|depts)(?![a-z])/i },
  site: { plural: 'sites', fileName: /(?<![a-z])(sites|locations|offices)(?![a-z])/i },
  service: { plural: 'services', fileName: /(?<![a-z])(services|applications|systems)(?![a-z])/i },
};
const KIND_NAMES = Object.keys(KINDS) as EntityKind[];

type FileResult = { file: string } & (ImportResult | { error: string });

export function directoryCommands(program: Command): void {
  const directory = program.command('directory').description('import and search people, teams, sites and services');
  const kindOption = (help: string) => new Option('--kind <kind>', help).choices(KIND_NAMES);

  command(directory, 'import <files...>', 'import CSV files in any order, each whole or not at all')
    .addOption(kindOption("what the rows are (default: from each file's name, else person)"))
    .option('--dry-run', 'check each file and report, but store nothing')
    .option('--charset <name>', 'the encoding, if not UTF-8, UTF-16 or Windows-1252')
    .action(importFiles);

  command(directory, 'search [words...]', 'find by name, mail address, id or title; with no words, list')
    .addOption(kindOption('only this kind'))
    .option('--limit <count>', 'the most results to show', '20')
    .action(search);
}

async function importFiles(files: string[], { json, ...options }: OutputOptions & DirectoryImportOptions) {
  const client = await connect();
  const results: FileResult[] = [];
  for (const [index, file] of files.entries()) {
    const kind = options.kind ?? KIND_NAMES.find((name) => KINDS[name].fileName.test(basename(file))) ?? 'person';
    note(`[${index + 1}/${files.length}] ${file} as ${KINDS[kind].plural}`);
    try {
      const result = await client.directory.import(await readFile(file), { ...options, kind });
      if (result.ignoredColumns.length > 0) note(`  Columns not stored: ${result.ignoredColumns.join(', ')}`);
      for (const warning of result.warnings) note(`  ${warning}`);
      results.push({ file, ...result });
    } catch (error) {
      if (!isFaultOfFile(error)) throw error;
      note(`  ${error.message}`);
      results.push({ file, error: error.message });
      process.exitCode = 1;
    }
  }
  print({ json }, { items: results }, () => results.map(describe).join('\n'));
}

/** One bad file does not stop the others, whereas a refused key or a lost connection would fail them all. */
function isFaultOfFile(error: unknown): error is Error {
  return error instanceof ApiError ? [413, 422].includes(error.status) : error instanceof Error && 'syscall' in error;
}

function describe(result: FileResult): string {
  if ('error' in result) return `${result.file}: not imported`;
  const { file, imported, kind, dryRun } = result;
  return `${file}: ${dryRun ? 'would import' : 'imported'} ${imported} ${imported === 1 ? kind : KINDS[kind].plural}`;
}

async function search(words: string[], options: OutputOptions & { kind?: EntityKind; limit: string }) {
  const client = await connect();
  const page = await client.directory.search(words.join(' '), { kind: options.kind, limit: Number(options.limit) });
  const rows = page.items.map(({ kind, id, name, email, title, description, address }) => {
    return [kind, id, name, email ?? '', (title ?? description ?? address ?? '').replace(/\s+/g, ' ')];
  });
  print(options, page, () =>
    rows.length > 0 ? table(['KIND', 'ID', 'NAME', 'EMAIL', 'ABOUT'], rows) : 'Nothing found.',
  );
  if (page.nextCursor) note('There are more: add words, or raise --limit.');
}
