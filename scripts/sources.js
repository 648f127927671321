import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Holds the fingerprint that the last successful build started from. */
export const BUILD_STAMP = join(ROOT, 'dist/.sources');

export function readJson(path) {
  return JSON.parse(readFileSync(join(ROOT, path), 'utf8'));
}

/** Changes when anything that the build reads is edited, added or removed. */
export function sourceFingerprint() {
  const sources = filesOf(readJson('tsconfig.json').include).filter((path) => path.endsWith('.ts'));
  return fingerprintOf(['tsconfig.json', 'scripts/build.js', ...sources, ...portalInputs()]);
}

export function portalFingerprint() {
  return fingerprintOf(portalInputs());
}

function portalInputs() {
  return ['package-lock.json', 'scripts/portal.js', ...filesOf(['portal', 'client']).filter(extname)];
}

function filesOf(folders) {
  return folders
    .filter((folder) => existsSync(join(ROOT, folder)))
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name)));
}

function fingerprintOf(paths) {
  const hash = createHash('sha256');
  for (const path of paths.toSorted()) {
    const file = statSync(join(ROOT, path), { throwIfNoEntry: false });
    hash.update(`${path} ${file?.size} ${file?.mtimeMs}\n`);
  }
  return hash.digest('hex');
}
