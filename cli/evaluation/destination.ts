import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

/** The absolute path of a file that is written later. Throws if it cannot be, or if it is one of `taken`. */
export function writable(file: string, flag: string, taken: string[] = []): string {
  const refusal = (why: string) => new Error(`${flag}: ${file} cannot be written, since ${why}.`);
  const path = resolve(file);
  if (taken.some((other) => resolve(other) === path)) throw refusal('the command names it for something else too');
  let nearest = path;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const isFolder = statSync(nearest).isDirectory();
  if (nearest === path && isFolder) throw refusal('it is a folder');
  if (nearest !== path && !isFolder) throw refusal(`${nearest} is not a folder`);
  try {
    accessSync(nearest, constants.W_OK);
  } catch {
    throw refusal(`there is no permission to write to ${nearest}`);
  }
  return path;
}
