import { relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { createProject, type Language, type Project } from '../../runtime/project.ts';
import { command, note, type OutputOptions, print } from '../output.ts';

export function initCommand(program: Command): void {
  command(program, 'init', 'write a small project: an agent, a gated tool and a test')
    .argument('[folder]', 'made if it is missing', '.')
    .option('--python', 'in Python, in place of TypeScript')
    .option('--godwit <spec>', 'where npm gets Godwit, such as a version in your registry (default: a copy in vendor/)')
    .action(async (folder: string, options: OutputOptions & { godwit?: string; python?: true }) => {
      const language = options.python ? 'python' : 'typescript';
      const project = await createProject(resolve(folder), { spec: options.godwit, language }, note);
      print(options, project, () => describe(project, language));
    });
}

function nextSteps(language: Language, hadPackage: boolean): string[] {
  if (language === 'python') {
    const install = ['python3 -m venv .venv', '.venv/bin/pip install -r requirements.txt'];
    return [...(hadPackage ? [] : ['npm install']), ...install, '.venv/bin/pytest', 'npx godwit dev'];
  }
  return hadPackage
    ? ['npx vitest run --testTimeout=30000', 'npx godwit dev']
    : ['npm install', 'npm test', 'npm run dev'];
}

function describe({ folder, written, kept, advice }: Project, language: Language): string {
  const path = relative('.', folder);
  const steps = nextSteps(language, kept.includes('package.json'));
  return [
    `Wrote ${written.join(', ')} in ${folder}.`,
    ...(kept.length > 0 ? [`Left as they were: ${kept.join(', ')}.`] : []),
    '\nNext:',
    ...[...(path ? [`cd ${quoted(path)}`] : []), ...advice, ...steps].map((step) => `  ${step}`),
  ].join('\n');
}

function quoted(path: string): string {
  return /^[\w./][\w./-]*$/.test(path) ? path : `'./${path.replaceAll("'", "'\\''")}'`;
}
