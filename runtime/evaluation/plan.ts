// An evaluation's folder holds its plan, the files of its cases and its database, until its report is delivered.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { Case, Expectation } from '../../domain/evaluation/case.ts';
import type { FailOn } from '../../domain/evaluation/compare.ts';
import type { Side } from '../../domain/evaluation/report.ts';
import type { Variant } from '../../domain/evaluation/variant.ts';
import { dataDir, type Environment } from '../config/environment.ts';
import { createDataFolder } from '../local/data-folder.ts';

/** The spending limit. Without either, it is 5 dollars, or 1,000 calls where a model has no price. */
export interface Limits {
  maxCost?: number;
  maxCalls?: number;
}

/** Where the report goes. The paths are absolute. */
export interface Destinations {
  out?: string;
  junit?: string;
  store: boolean;
}

export interface Settings extends Limits, Destinations {
  repeat: number;
  concurrency: number;
  liveReads?: boolean;
  sameResult?: boolean;
  /** For every case, under its own. */
  expect?: Expectation;
  judgeModel: string;
  /** Paths of modules. */
  scorers: string[];
  failOn: FailOn;
}

/** Everything that decides an evaluation's runs, fixed before the first. */
export interface Plan extends Settings {
  id: string;
  cases: Case[];
  candidate: Variant;
  /** Without this or `earlier`, the baseline is each case's record. */
  baseline?: Variant;
  /** The candidate of an earlier report, by the name of each case. */
  earlier?: { file: string; sides: [string, Side][] };
  /** A digest of the agents and models, once it has begun. It goes on only with the same. */
  deployed?: string;
}

/** An unfinished evaluation holds copies of missions, which no erasure reaches. */
const KEEP_MS = toMs('7d');

const allIn = (env: Environment) => join(dataDir(env), 'evaluations');

export function folderOf(env: Environment, id: string): string {
  return join(allIn(env), id);
}

/** Makes the folder, with one for files in it. */
export function createFolder(env: Environment, id: string): string {
  createDataFolder(dataDir(env));
  mkdirSync(join(createDataFolder(folderOf(env, id)), 'files'));
  return folderOf(env, id);
}

export function removeFolder(env: Environment, id: string): void {
  rmSync(folderOf(env, id), { recursive: true, force: true });
}

export function savePlan(env: Environment, plan: Plan): void {
  const file = join(folderOf(env, plan.id), 'plan.json');
  writeFileSync(`${file}.new`, JSON.stringify(plan), { flush: true });
  renameSync(`${file}.new`, file);
}

/** The ids of the unfinished evaluations, newest first. It removes those that nothing has touched for seven days. */
export function unfinished(env: Environment): string[] {
  const ids = existsSync(allIn(env)) ? readdirSync(allIn(env)) : [];
  const touched = ids.map((id) => ({ id, at: statSync(folderOf(env, id)).mtimeMs })).sort((a, b) => b.at - a.at);
  for (const { id, at } of touched) if (Date.now() - at > KEEP_MS) removeFolder(env, id);
  return touched.map(({ id }) => id).filter((id) => existsSync(join(folderOf(env, id), 'plan.json')));
}

/** By default the newest. */
export function loadPlan(env: Environment, wanted?: string): Plan {
  const ids = unfinished(env);
  const id = ids.find((each) => each === (wanted ?? each));
  if (id) return JSON.parse(readFileSync(join(folderOf(env, id), 'plan.json'), 'utf8'));
  const known = ids.length > 0 ? ` There are: ${ids.join(', ')}.` : '';
  throw new Problem(
    'not_found',
    `There is no unfinished evaluation ${wanted ? `${wanted} ` : ''}in ${allIn(env)}.${known}`,
  );
}
