import type { Command, CommandOptions } from 'commander';
import type { PageOptions } from '../client/http.ts';
import type { Page } from '../domain/base/page.ts';
import { visible } from '../runtime/text.ts';

export interface OutputOptions {
  json?: boolean;
}

/** Adds a command that takes `--json`. */
export function command(parent: Command, signature: string, description: string, options?: CommandOptions): Command {
  return parent.command(signature, options).description(description).option('--json', 'print the result as JSON');
}

/** Prints a command's result on standard output, for a program or for a person. */
export function print(options: OutputOptions, result: unknown, forPeople: () => string): void {
  process.stdout.write(`${options.json ? visible(JSON.stringify(result) ?? 'undefined') : printable(forPeople())}\n`);
}

/** Progress and warnings go to standard error, so that the result can be piped. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function table(header: string[], rows: string[][]): string {
  const lines = [header, ...rows];
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const format = (line: string[]) => line.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return lines.map((line) => format(line).trimEnd()).join('\n');
}

/** Users' text must not reach a terminal as control sequences, nor reorder what is shown. */
function printable(text: string): string {
  return visible(text)
    .replaceAll('\r\n', '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

export type ListOptions = OutputOptions & PageOptions;

/** Adds a `list` command with pages. */
export function listing(parent: Command, description: string): Command {
  return defaultCommand(parent, 'list', description)
    .option('--limit <count>', 'at most this many')
    .option('--cursor <cursor>', 'go on from an earlier page');
}

/** Adds a command that is also what its parent does alone. */
export function defaultCommand(parent: Command, name: string, description: string): Command {
  return command(parent, name, description, { isDefault: true })
    .allowExcessArguments()
    .hook('preAction', (list) => {
      // A misspelt command lands here, as an argument.
      const known = parent.commands.map((each) => each.name()).join(', ');
      if (list.args.length > 0) list.error(`error: unknown command '${list.args[0]}'. There are: ${known}`);
    });
}

export function printPage<Item>(options: OutputOptions, page: Page<Item>, columns: (keyof Item & string)[]): void {
  const cell = (value: unknown) => [value ?? ''].flat().join(', ').replace(/\s+/g, ' ');
  const rows = page.items.map((item) => columns.map((column) => cell(item[column])));
  const header = columns.map((column) => column.replace(/[A-Z]/g, ' $&').toUpperCase());
  print(options, page, () => (rows.length > 0 ? table(header, rows) : 'None.'));
  if (page.nextCursor && !options.json) note(`There are more: add --cursor ${page.nextCursor}`);
}

export function describeUnheld({ unheldRoles = [] }: { unheldRoles?: string[] }): string[] {
  return unheldRoles.map((role) => `Nobody has the role "${role}". Names of roles are case-sensitive.`);
}
