import { createWriteStream, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import type { CaseRequest } from '../../client/index.ts';
import { json } from '../arguments.ts';
import { connect } from '../connect.ts';
import { writable } from '../evaluation/destination.ts';
import { fetchCases, namesSource, type SourceFlags, withSources } from '../evaluation/sources.ts';
import { command, type ListOptions, listing, note, type OutputOptions, print, printPage } from '../output.ts';

interface ExportFlags extends SourceFlags, OutputOptions {
  withFiles?: boolean;
  force?: boolean;
}

export function casesCommands(program: Command): void {
  const cases = program.command('cases').description('keep missions as cases for godwit eval');

  listing(cases, 'list saved cases, newest first')
    .option('--set <name>', 'only those of this set')
    .action(async ({ json, ...filter }: ListOptions & { set?: string }) => {
      printPage({ json }, await (await connect()).cases.list(filter), [
        'id',
        'set',
        'name',
        'agent',
        'missionId',
        'by',
      ]);
    });

  command(cases, 'save <mission>', 'save an ended mission as a case')
    .option('--set <name>', "default: its agent's name")
    .option('--name <name>', 'default: its id')
    .option('--expect <json>', 'what a run must do, besides keeping to the record', json)
    .action(async (missionId: string, { json, ...request }: OutputOptions & Omit<CaseRequest, 'missionId'>) => {
      const saved = await (await connect()).cases.save({ missionId, ...request });
      print({ json }, saved, () => `Saved as the case ${saved.id}. Run it with: godwit eval --set ${saved.set}`);
    });

  command(cases, 'remove <id>', 'remove a saved case').action(async (id: string, options: OutputOptions) => {
    await (await connect()).cases.remove(id);
    print(options, { id }, () => `Removed the case ${id}. Its mission stays.`);
  });

  withSources(command(cases, 'export <file>', 'write cases as JSON Lines, with what policy.redact matches masked'))
    .option('--with-files', 'also save the files that they name, unmasked, in FILE.files')
    .option('--force', 'replace the file if it exists')
    .action(exportCases);
}

async function exportCases(file: string, flags: ExportFlags, self: Command): Promise<void> {
  if (!namesSource(flags))
    self.error('error: name the cases: --set NAME, --id MISSION, or a filter such as --agent NAME');
  writable(file, 'export');
  if (existsSync(file) && !flags.force) throw new Error(`${file} exists. Add --force to replace it.`);
  const { filesNamedBy, pathBeside } = await import('../../runtime/evaluation/case-file.ts');
  const client = await connect();
  const cases = await fetchCases(client, flags, true);
  const files = filesNamedBy(cases);
  for (const each of flags.withFiles ? files : []) {
    const path = pathBeside(file, each);
    mkdirSync(dirname(path), { recursive: true });
    await pipeline((await client.files.get(each)).body as AsyncIterable<Uint8Array>, createWriteStream(path));
  }
  const lines = cases.map((each) => `${JSON.stringify(each)}\n`).join('');
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.new`, lines);
  renameSync(`${file}.new`, file);

  const masked = lines.split('[redacted]').length - 1;
  print(
    flags,
    { file, cases: cases.length, masked },
    () => `Wrote ${cases.length} ${cases.length === 1 ? 'case' : 'cases'} to ${file}, with ${masked} values masked.`,
  );
  note('Read it before you commit it: erasure does not reach a file.');
  if (files.length > 0 && !flags.withFiles)
    note(
      `Files that they name: ${files.length}. godwit eval fetches those from Godwit, unless --with-files saves them.`,
    );
}
