import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Holds the fingerprint that the last successful build started from. */
export const BUILD_STAMP = join(ROOT, 'dist/.sources');

export function readJson(path) {
  return JSON.parse(readFileSync(join(ROOT, path), 'utf8'));
}

/** Changes when anything that the build reads is edited, added or removed. */
export function sourceFingerprint() {
  const sources = readJson('tsconfig.json')
    .include.filter((folder) => existsSync(join(ROOT, folder)))
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => path.endsWith('.ts'));
  const hash = createHash('sha256');
  for (const path of ['tsconfig.json', 'package-lock.json', 'scripts/build.js', ...sources.sort()]) {
    const file = statSync(join(ROOT, path), { throwIfNoEntry: false });
    hash.update(`${path} ${file?.size} ${file?.mtimeMs}\n`);
  }
  return hash.digest('hex');
}
