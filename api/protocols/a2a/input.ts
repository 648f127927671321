import { parseKeepingDigits } from '../../../domain/base/digits.ts';
import { isRecord, parseJson } from '../../../domain/base/json.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { violations } from '../../../domain/base/schema.ts';
import { fileFields } from '../../../domain/files/fields.ts';
import type { FileRef } from '../../../domain/files/file.ts';
import type { Manifest } from '../../../domain/mission/manifest.ts';
import { toInput } from '../../../domain/threads/thread.ts';

/** The parts of a message, by kind. */
export interface Said {
  text: string;
  data?: unknown;
  files: FileRef[];
}

export function takesText(manifest: Manifest, files: FileRef[] = []): boolean {
  try {
    toInput(manifest, '', files);
    return true;
  } catch {
    return false;
  }
}

/** Text and data as one text. */
export function inWords({ text, data }: Omit<Said, 'files'>): string {
  return [text, data === undefined ? '' : JSON.stringify(data)].filter(Boolean).join('\n\n');
}

/** The agent's input. `beside` is the text that found no place in it, for the mission to get as a message. */
export function inputOf(manifest: Manifest, { text, data, files }: Said): { input: unknown; beside?: string } {
  const isInput = data !== undefined && violations(manifest.input, data, '').length === 0;
  if (!isInput && text && takesText(manifest, files))
    return { input: toInput(manifest, inWords({ text, data }), files) };

  const given = data ?? (text ? (parseJson(text, parseKeepingDigits) ?? text) : {});
  if (given === text && violations(manifest.input, text, '').length > 0) {
    const message = `must be data that fits ${JSON.stringify(manifest.input)}`;
    throw Problem.invalid([{ field: 'message', message }]);
  }
  const beside = data !== undefined && text ? text : undefined;
  if (files.length === 0) return { input: given, beside };
  const place = fileFields(manifest.input).find(({ many }) => many || files.length === 1);
  if (!place || !isRecord(given))
    throw Problem.invalid([
      { field: 'files', message: `go to ${manifest.name}, whose input has no field for ${files.length}` },
    ]);
  return { input: { ...given, [place.field]: place.many ? files : files[0] }, beside };
}
