import { accessSync, constants, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, dirname, extname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface Command {
  program: string;
  args: string[];
}

export function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter(Boolean);
}

export function findOnPath(name: string): string | undefined {
  return pathFolders()
    .map((folder) => resolve(folder, name))
    .find(isProgram);
}

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Runs a module of this folder as a process: the built one, or under test its source through jiti. */
export function siblingCommand(name: string, args: string[]): Command {
  const self = fileURLToPath(import.meta.url);
  const script = join(dirname(self), name + extname(self));
  if (script.endsWith('.js')) return { program: process.execPath, args: [script, ...args] };
  const jiti = join(dirname(createRequire(self).resolve('jiti/package.json')), 'lib/jiti-cli.mjs');
  return { program: process.execPath, args: [jiti, script, ...args] };
}
