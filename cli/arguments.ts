import { readFileSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';

/** JSON, or `@FILE` for a file that holds it. */
export function json(argument: string): unknown {
  try {
    return JSON.parse(
      argument.startsWith('@') ? readFileSync(argument.slice(1), 'utf8').replace(/^\uFEFF/, '') : argument,
    );
  } catch (error) {
    throw new InvalidArgumentError(`It must be JSON or @FILE: ${(error as Error).message}`);
  }
}

/** For an option that may be given several times. */
export function repeated(argument: string, earlier: string[] = []): string[] {
  return [...earlier, argument];
}

export function labels(argument: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, value] = /^([^:]+):(.*)$/s.exec(argument) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError('It must read KEY:VALUE.');
  return { ...earlier, [key]: value };
}
