import { relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { createProject, type Project } from '../../runtime/project.ts';
import { command, note, type OutputOptions, print } from '../output.ts';

export function initCommand(program: Command): void {
  command(program, 'init', 'write a small project: an agent, a gated tool and a test')
    .argument('[folder]', 'made if it is missing', '.')
    .option('--godwit <spec>', 'where npm gets Godwit, such as a version in your registry (default: a copy in vendor/)')
    .action(async (folder: string, options: OutputOptions & { godwit?: string }) => {
      const project = await createProject(resolve(folder), options.godwit, note);
      print(options, project, () => describe(project));
    });
}

function describe({ folder, written, kept, advice }: Project): string {
  const path = relative('.', folder);
  const steps = kept.includes('package.json')
    ? ['npx vitest run --testTimeout=30000', 'npx godwit dev']
    : ['npm install', 'npm test', 'npm run dev'];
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
