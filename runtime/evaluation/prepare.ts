import { randomUUID } from 'node:crypto';
import { createWriteStream, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../domain/base/failure.ts';
import { parseJson } from '../../domain/base/json.ts';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { type Case, Expectation } from '../../domain/evaluation/case.ts';
import { Report, RUN_LIMITS } from '../../domain/evaluation/report.ts';
import { parseVariant } from '../../domain/evaluation/variant.ts';
import type { FileRef } from '../../domain/files/file.ts';
import { refsIn } from '../../domain/files/references.ts';
import type { Environment } from '../config/environment.ts';
import { readText } from './case-file.ts';
import { createFolder, type Plan, removeFolder, type Settings, savePlan } from './plan.ts';

export interface Request extends Settings {
  cases: Case[];
  /** The bytes of a file that a case names. */
  open(file: FileRef): Promise<AsyncIterable<Uint8Array>>;
  candidate: string;
  baseline?: string;
}

/** Checks what was asked for, and writes the plan and the cases' files to a new folder, or nothing. */
export async function prepare(
  env: Environment,
  { open, cases, candidate, baseline, ...settings }: Request,
): Promise<Plan> {
  const { data: expect, error } = Expectation.safeParse(settings.expect ?? {});
  if (error) throw Problem.invalid(fieldErrors(error, '--expect'));
  if (settings.repeat > RUN_LIMITS.repeat)
    throw Problem.invalid([{ field: '--repeat', message: `must be at most ${RUN_LIMITS.repeat}` }]);
  if (cases.length > RUN_LIMITS.cases)
    throw new Problem('invalid', `That is ${cases.length} cases. An evaluation has at most ${RUN_LIMITS.cases}.`);
  if (settings.sameResult && !cases.some(({ recorded }) => recorded))
    throw Problem.invalid([{ field: '--same-result', message: 'none of these cases has a recorded result' }]);
  const twice = cases.find(({ name }, index) => cases.findIndex((other) => other.name === name) < index);
  if (twice) throw new Problem('invalid', `Two cases are named "${twice.name}". A report tells cases by their names.`);

  const plan: Plan = {
    ...settings,
    id: randomUUID(),
    scorers: settings.scorers.map((path) => resolve(path)),
    cases: cases.map((given) => ({ ...given, expect: { ...expect, ...given.expect } })),
    candidate: parseVariant(candidate, '--candidate'),
    ...parseBaseline(baseline ?? (candidate === 'folder' ? 'record' : 'folder')),
  };
  const folder = createFolder(env, plan.id);
  try {
    for (const file of refsIn(cases)) await copy(file, open, join(folder, 'files', file.$file));
    savePlan(env, plan);
    return plan;
  } catch (failure) {
    removeFolder(env, plan.id);
    throw failure;
  }
}

function parseBaseline(text: string): Pick<Plan, 'baseline' | 'earlier'> {
  if (text === 'record') return {};
  const file = /^report:(.+)/.exec(text)?.[1];
  if (!file) return { baseline: parseVariant(text, '--baseline', 'record, report:FILE, ') };
  const { data } = Report.safeParse(parseJson(readText(file)));
  if (!data) throw new Problem('invalid', `${file} is not a report, as godwit eval --out writes one.`);
  return { earlier: { file, sides: data.results.map(({ name, candidate }) => [name, candidate]) } };
}

async function copy(file: FileRef, open: Request['open'], to: string): Promise<void> {
  try {
    await pipeline(await open(file), createWriteStream(to));
    if (statSync(to).size !== file.size)
      throw new Error(`It should have ${file.size} bytes, and has ${statSync(to).size}.`);
  } catch (error) {
    throw new Problem(
      'invalid',
      `A case names the file ${file.name} (${file.$file}), which cannot be read. ${messageOf(error)}`,
    );
  }
}
