import { readFileSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { parseKeepingDigits } from '../runtime/json.ts';

/** JSON, or `@FILE` for a file that holds it. */
export function json(argument: string): unknown {
  try {
    return parseKeepingDigits(argument.startsWith('@') ? readText(argument.slice(1)) : argument);
  } catch (error) {
    throw new InvalidArgumentError(`It must be JSON or @FILE: ${(error as Error).message}`);
  }
}

/** UTF-8, or the UTF-16 that PowerShell's `>` writes. Anything else is refused rather than garbled. */
function readText(file: string): string {
  const bytes = readFileSync(file);
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes);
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

/** What looks like JSON must be JSON. Anything else is text. */
export function jsonOrText(argument: string): unknown {
  return /^\s*(["{[@]|(true|false|null|-?(0|[1-9]\d*)(\.\d+)?)\s*$)/.test(argument) ? json(argument) : argument;
}

export function count(argument: string): number {
  if (!/^[1-9]\d{0,8}$/.test(argument)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(argument);
}

export function amount(argument: string): number {
  if (!/^\d{1,9}(\.\d+)?$/.test(argument)) throw new InvalidArgumentError('It must be a number such as 2.50.');
  return Number(argument);
}
