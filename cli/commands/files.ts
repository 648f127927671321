import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { connect } from '../connect.ts';
import { command, type ListOptions, type OutputOptions, print, printPage } from '../output.ts';
import { save, upload } from '../transfer.ts';

export function filesCommands(program: Command): void {
  const files = program.command('files').description('upload and download the files of missions');

  command(files, 'put <path>', 'upload a file, and print its reference for an input or an answer')
    .option('--name <name>', "another name than the file's own")
    .option('--type <type>', 'its media type; from the extension by default')
    .action(async (path: string, options: OutputOptions & { name?: string; type?: string }) => {
      const file = await upload(await connect(), path, options);
      print(options, file, () => JSON.stringify(file));
    });

  command(files, 'get <id>', 'save a file under its own name, never over another, and print the path')
    .option('--save <folder>', 'where to save it', '.')
    .option('--stdout', 'write the bytes to standard output instead')
    .action(async (id: string, options: OutputOptions & { save: string; stdout?: boolean }) => {
      const client = await connect();
      if (options.stdout) return pipeline((await client.files.get(id)).body ?? [], process.stdout, { end: false });
      const path = await save(client, id, options.save);
      print(options, { path }, () => path);
    });

  command(files, 'list <mission>', 'list the files that a mission names, newest first')
    .option('--limit <count>', 'at most this many')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (missionId: string, { json, ...query }: ListOptions) => {
      const page = await (await connect()).files.list(missionId, query);
      if (json) return printPage({ json }, page, []);
      const items = page.items.map(({ $file: id, ...rest }) => ({ id, ...rest }));
      printPage({}, { ...page, items }, ['id', 'size', 'type', 'name']);
    });
}
