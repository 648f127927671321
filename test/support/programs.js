import { execFile, execFileSync } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findOnPath, isProgram, pathFolders } from '../../runtime/local/programs.ts';

export const exec = promisify(execFile);

/** An install is some 60,000 files, which a busy disk takes minutes to write, and to remove. */
export const INSTALL_TIMEOUT_MS = 600_000;
export const removeInstall = (folder) => rm(folder, { recursive: true, force: true, maxRetries: 5 });

/** Skips the test unless these are on PATH, which CI does not allow. */
export function needs(context, ...names) {
  const missing = names.filter((name) => !findOnPath(name)).join(', ');
  if (missing && process.env.GODWIT_TEST_NO_SKIP) throw new Error(`Not on PATH: ${missing}.`);
  context.skip(Boolean(missing), `not on PATH: ${missing}`);
}

/** The first Node.js of that major version on PATH, or else the one that runs the tests, which CI does not allow. */
export function findNode(major) {
  const versionOf = (program) => execFileSync(program, ['--version'], { encoding: 'utf8' }).trim();
  const found = [process.execPath, ...pathFolders().map((folder) => join(folder, 'node'))].find(
    (program) => isProgram(program) && versionOf(program).startsWith(`v${major}.`),
  );
  if (!found && process.env.GODWIT_TEST_NO_SKIP) throw new Error(`Node.js ${major} is not on PATH.`);
  const program = found ?? process.execPath;
  return { program, name: `Node.js ${versionOf(program)}${found ? '' : ` (${major} is not on PATH)`}` };
}

/** npm may need the developer's proxy and registry, but Godwit gets none of their settings. */
export function installerEnv() {
  const wanted = /^(npm_config_(registry|cache|userconfig)|\w+_proxy|node_extra_ca_certs|(conda|mamba)\w+)$/i;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => wanted.test(name)));
}
