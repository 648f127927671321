import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ROOT } from '../../scripts/sources.js';
import { cleanEnv } from '../support/process.js';
import { exec } from '../support/programs.js';

export const CHART = join(ROOT, 'helm');

export function helm(args, values = {}, env = {}) {
  const running = exec('helm', [...args, '--values=-'], { env: cleanEnv({ KUBECONFIG: '/dev/null', ...env }) });
  running.child.stdin.end(JSON.stringify(values));
  return running;
}

/** The chart's objects, hooks included, by `Kind/name`. */
export async function renderChart(values) {
  const { stdout } = await helm(['template', 'godwit', CHART], values);
  const objects = parseAllDocuments(stdout).map((document) => document.toJS());
  return Object.fromEntries(objects.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
}

/** The Compose file as Compose reads it, with the `.env` of `folder`. */
export async function renderCompose(folder, env, overlays = []) {
  const files = ['docker-compose.yml', ...overlays].flatMap((name) => ['--file', join(ROOT, name)]);
  const args = [...files, '--project-directory', folder, 'config', '--format=json'];
  const { stdout, stderr } = await exec('docker-compose', args, { env: cleanEnv(env) });
  return { ...JSON.parse(stdout), warnings: stderr };
}
