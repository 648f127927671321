import { hash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import mime from 'mime';
import { z } from 'zod';
import { parseKeepingDigits } from '../../domain/base/digits.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { isRecord } from '../../domain/base/json.ts';
import { describeErrors, fieldErrors, Problem } from '../../domain/base/problem.ts';
import { CASE_LIMITS, Case, Step } from '../../domain/evaluation/case.ts';
import type { FileRef } from '../../domain/files/file.ts';
import { UNKNOWN_TYPE } from '../../domain/files/media-type.ts';
import { refsIn } from '../../domain/files/references.ts';
import { decodeText } from '../../services/files/text.ts';

const MAX_FILE_BYTES = 256_000_000;
const MAX_ERRORS = 10;
const STEP_KEYS = ['tool', 'wait', 'value', 'message'];

/** Cases, and where on disk the bytes of the files that they name are, by id. */
export interface CaseFile {
  cases: Case[];
  paths: Map<string, string>;
}

/** Where an export keeps the bytes of a file that one of its cases names. */
export function pathBeside(caseFile: string, { $file }: FileRef): string {
  return resolve(`${caseFile}.files`, $file);
}

/** Reads JSON Lines, or throws with each line that is wrong. Blank lines and lines that begin with `//` are skipped. */
export function readCaseFile(file: string): CaseFile {
  const read: CaseFile = { cases: [], paths: new Map() };
  const errors: string[] = [];
  for (const [index, line] of readText(file)
    .split(/\r\n?|\n/)
    .entries()) {
    if (/^\s*(\/\/|$)/.test(line)) continue;
    try {
      const given = parseCase(line, `${basename(file)}:${index + 1}`, (path) =>
        attach(resolve(dirname(file), path), read.paths),
      );
      for (const ref of refsIn(given)) if (!read.paths.has(ref.$file)) read.paths.set(ref.$file, pathBeside(file, ref));
      read.cases.push(given);
    } catch (error) {
      if (errors.push(`\n  line ${index + 1}: ${messageOf(error)}`) === MAX_ERRORS) break;
    }
  }
  if (errors.length > 0)
    throw new Problem('invalid', `${file} is not valid. It must have one case on each line:${errors.join('')}`);
  if (read.cases.length === 0) throw new Problem('invalid', `${file} holds no case.`);
  return read;
}

export function readText(file: string): string {
  try {
    if (!existsSync(file)) throw new Error('there is no such file.');
    if (statSync(file).isDirectory()) throw new Error('it is a folder.');
    if (statSync(file).size > MAX_FILE_BYTES) throw new Error(`it has over ${MAX_FILE_BYTES} bytes.`);
    return decodeText(readFileSync(file));
  } catch (error) {
    throw new Problem('invalid', `${file} cannot be read: ${messageOf(error)}`);
  }
}

function parseCase(line: string, name: string, attach: (path: string) => FileRef): Case {
  if (Buffer.byteLength(line) > CASE_LIMITS.bytes) throw new Error(`a case has at most ${CASE_LIMITS.bytes} bytes.`);
  const written = withFiles(parseKeepingDigits(line), attach);
  if (!isRecord(written)) throw new Error('it must be a JSON object.');
  const { data, error } = Case.safeParse({ name, ...written });
  if (data) return data;
  const issues = error.issues.flatMap((issue) =>
    issue.path[0] === 'steps' ? stepIssues(issue, written.steps) : issue,
  );
  throw new Error(describeErrors(fieldErrors({ issues })));
}

/** A union says only that no kind fits. The step's own key tells which was meant. */
function stepIssues(issue: z.core.$ZodIssue, steps: unknown): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union' || !Array.isArray(steps)) return [issue];
  const step = steps[Number(issue.path[1])];
  const meant = Step.options[STEP_KEYS.findIndex((key) => isRecord(step) && key in step)];
  if (!meant) return [{ ...issue, message: `must have one of ${STEP_KEYS.join(', ')}` }];
  return (meant.safeParse(step).error?.issues ?? []).map((inner) => ({
    ...inner,
    path: [...issue.path, ...inner.path],
  }));
}

const Attached = z.strictObject({ $path: z.string() });

function withFiles(value: unknown, attach: (path: string) => FileRef): unknown {
  if (Array.isArray(value)) return value.map((part) => withFiles(part, attach));
  if (!isRecord(value)) return value;
  const { data } = '$path' in value ? Attached.safeParse(value) : {};
  if (data) return attach(data.$path);
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, withFiles(part, attach)]));
}

/** The same file gets the same reference, so that a step which names it matches an input which does. */
function attach(path: string, paths: Map<string, string>): FileRef {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Error(`there is no file ${path}.`);
  const id = derivedId(path);
  paths.set(id, path);
  return { $file: id, name: basename(path), type: mime.getType(path) ?? UNKNOWN_TYPE, size: stats.size };
}

/** In the form of a UUID, as the ids of files and missions are. */
export function derivedId(...parts: (string | number)[]): string {
  return hash('sha256', JSON.stringify(parts)).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
}

export { refsIn as filesNamedBy };
