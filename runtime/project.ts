import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../domain/base/failure.ts';
import { Problem } from '../domain/base/problem.ts';
import { inPackage, PACKAGE } from '../services/package.ts';

export interface Project {
  folder: string;
  written: string[];
  /** Files that were there already. */
  kept: string[];
  /** Commands for the user to run, which add what the project needs to the kept files. */
  advice: string[];
}

type Files = Record<string, string | Buffer>;

export type Language = 'typescript' | 'python';

interface Starter {
  folder: string;
  /** These files only work together, so if one already exists, nothing is written. */
  code: string[];
  others: string[];
  ignored: string[];
}

const STARTERS: Record<Language, Starter> = {
  typescript: {
    folder: 'examples/starter',
    code: ['godwit.yaml', 'agents.ts', 'agents.test.ts'],
    others: ['cases.jsonl', 'tsconfig.json', 'README.md'],
    ignored: [],
  },
  python: {
    folder: 'examples/starter-python',
    code: ['godwit.yaml', 'agents.py', 'test_agents.py'],
    others: ['cases.jsonl', 'requirements.txt', 'Dockerfile', 'README.md'],
    ignored: ['.venv/', '__pycache__/'],
  },
};
const EVAL = 'godwit eval cases.jsonl';
const KIT = 'vendor/godwit-python';
const TOOLING = ['@types/node', 'typescript', 'vitest'].map((name) => [name, PACKAGE.devDependencies[name]]);
const ARCHIVE = `vendor/godwit-${PACKAGE.version}.tgz`;

/**
 * Writes the starter project, and overwrites nothing. Godwit is on no public registry, where a version range would
 * fetch whatever a stranger publishes under its name. So without a `spec`, the project gets a packed copy of this one.
 */
export async function createProject(
  folder: string,
  { spec, language }: { spec?: string; language: Language },
  say: (text: string) => void,
): Promise<Project> {
  // Use lstat so that a dangling symlink counts too, since writing would follow it.
  const has = (name: string) => Boolean(fs.lstatSync(join(folder, name), { throwIfNoEntry: false }));
  if (fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Problem('invalid', `${folder} is not a folder.`);
  const starter = STARTERS[language];
  const taken = [...starter.code, 'godwit.yml'].filter(has);
  if (taken.length > 0)
    throw new Problem('conflict', `${folder} already has ${taken.join(', ')}. Nothing was written: name a new folder.`);

  const source = spec ?? `file:${ARCHIVE}`;
  const installed = has('package.json') && has('node_modules/godwit');
  const ignored = ['node_modules/', '.godwit/', '.env', ...starter.ignored, ''].join('\n');
  const files: Files = { 'package.json': packageJson(folder, source, language), '.gitignore': ignored };
  for (const name of [...starter.code, ...starter.others]) {
    files[name] = fs.readFileSync(inPackage(`${starter.folder}/${name}`));
  }
  if (language === 'python') Object.assign(files, { '.dockerignore': ignored }, has(KIT) ? {} : pythonKit());
  if (!spec && !installed && !has(ARCHIVE)) files[ARCHIVE] = await pack(say);

  const kept = Object.keys(files).filter(has);
  for (const name of kept) delete files[name];
  writeAll(folder, files);

  const advice = kept.includes('.gitignore') ? ["printf '\\n.godwit/\\n' >> .gitignore"] : [];
  if (kept.includes('package.json')) {
    if (!installed) advice.push(`npm install 'godwit@${source}'`);
    if (language === 'typescript')
      advice.push(`npm install --save-dev ${TOOLING.map((tool) => tool.join('@')).join(' ')}`);
  }
  if (kept.includes('requirements.txt')) advice.push(`printf '\\n./${KIT}\\npytest\\n' >> requirements.txt`);
  const written = new Set(Object.keys(files).map((name) => (name.startsWith(KIT) ? KIT : name)));
  return { folder, written: [...written], kept, advice };
}

/** A copy of the Python package's source, since that is on no public registry either. */
function pythonKit(): Files {
  const modules = fs.readdirSync(inPackage('python/godwit')).filter((name) => /\.py$|^py\.typed$/.test(name));
  const names = ['pyproject.toml', ...modules.map((name) => `godwit/${name}`)];
  return Object.fromEntries(names.map((name) => [`${KIT}/${name}`, fs.readFileSync(inPackage(`python/${name}`))]));
}

function packageJson(folder: string, source: string, language: Language): string {
  const folderName = basename(folder).toLowerCase();
  const name = folderName.match(/[a-z\d]+/g)?.join('-');
  const contents = {
    // If the project were named "godwit", its imports of Godwit would resolve to itself.
    name: name && name !== 'godwit' ? name : 'agents',
    private: true,
    type: 'module',
    engines: PACKAGE.engines,
    scripts: { dev: 'godwit dev', test: 'vitest run --testTimeout=60000', eval: EVAL, check: 'tsc' },
    dependencies: { godwit: source },
    devDependencies: Object.fromEntries(TOOLING),
    ...(language === 'python' && {
      scripts: { dev: 'godwit dev', test: '.venv/bin/pytest', eval: EVAL },
      devDependencies: undefined,
    }),
  };
  return `${JSON.stringify(contents, null, 2)}\n`;
}

async function pack(say: (text: string) => void): Promise<Buffer> {
  say('Packing this copy of Godwit for the project.');
  const { keepEmptyDatabase } = await import('./testing/pglite.ts');
  await keepEmptyDatabase();
  const draft = fs.mkdtempSync(join(tmpdir(), 'godwit-pack-'));
  try {
    await promisify(execFile)('npm', ['pack', '--ignore-scripts', '--loglevel=error', inPackage()], { cwd: draft });
    return fs.readFileSync(join(draft, basename(ARCHIVE)));
  } catch (error) {
    throw new Error(`npm could not pack Godwit, so nothing was written. --godwit does without. ${messageOf(error)}`);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

/** Writes every file, or removes what it wrote and throws. */
function writeAll(folder: string, files: Files): void {
  const made: string[] = [];
  try {
    for (const [name, contents] of Object.entries(files)) {
      const path = join(folder, name);
      const newFolder = fs.mkdirSync(dirname(path), { recursive: true });
      if (newFolder) made.push(newFolder);
      const file = fs.openSync(path, 'wx');
      made.push(path);
      fs.writeFileSync(file, contents);
      fs.closeSync(file);
    }
  } catch (error) {
    for (const path of made) fs.rmSync(path, { recursive: true, force: true });
    throw new Error(`Nothing was written in ${folder}: ${messageOf(error)}`);
  }
}
