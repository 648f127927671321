import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller } from '../../domain/identity/identity.ts';
import type { MigrateRequest } from '../../domain/mission/control.ts';
import { inputErrors, type Manifest, unenforceable } from '../../domain/mission/manifest.ts';
import { isModelBlock } from '../../domain/waits/block.ts';
import { withdrawal } from '../../domain/waits/wait.ts';
import type { Database } from '../store/db/database.ts';
import { getManifest } from '../store/deployment/manifests.ts';
import { readCheckpoint, readStarted } from '../store/ledger/read.ts';
import { openWaitIds } from '../store/queries/waits.ts';
import { assertNotEnding, assertOperator } from './controls.ts';
import { commitRevision } from './corrections.ts';
import { chooseVersion } from './submit.ts';

/** Blocks that a change of code may mend. They reopen if it does not. */
const CODE_BLOCKS = ['version_missing', 'host_down', 'divergence', 'stalled', 'runaway', 'too_large', 'crash_loop'];

/** Pins an open mission to another published manifest of its agent. A script can only take its version's new settings. */
export async function migrateMission(db: Database, caller: Caller, id: string, request: MigrateRequest): Promise<void> {
  const { version, restart, reason } = request;
  await assertOperator(db, caller, id);
  await commitRevision(db, id, async (tx, { pinned, budget }) => {
    const from = await getManifest(tx, pinned);
    await assertNotEnding(tx, id);
    const stays = from.mode === 'script' && !restart && (version ?? from.version) === from.version;
    if (!stays) assertDurable(from);
    const { hash, manifest } = await chooseVersion(tx, { agent: from.name, version: stays ? from.version : version });
    if (!stays) assertDurable(manifest);
    else if (hash === pinned || manifest.mode !== 'script') throw cannotMove(from, ' Its settings have not changed.');
    if (hash === pinned && !restart) return [];

    const errors = inputErrors(manifest, (await readStarted(tx, id))?.input);
    const message = unenforceable(manifest, budget);
    if (message) errors.push({ field: 'version', message });
    if (errors.length > 0) throw Problem.invalid(errors);

    const restarts = restart ? ((await readCheckpoint(tx, id))?.number ?? 0) : undefined;
    const moot = (await openWaitIds(tx, id)).filter(
      ({ cause }) => restart || CODE_BLOCKS.includes(cause ?? '') || isModelBlock(cause ?? ''),
    );
    return [
      {
        kind: 'migration',
        from: from.version,
        version: manifest.version,
        manifest: hash,
        restarts,
        reason,
        ...actorOf(caller),
      },
      ...moot.map(withdrawal),
    ];
  });
}

function assertDurable(manifest: Manifest): void {
  if (manifest.mode !== 'durable') throw cannotMove(manifest);
}

function cannotMove({ name, version }: Manifest, more = ''): Problem {
  const reason = `Version ${version} of ${name} is a script, which has no state to move to other code.${more}`;
  return new Problem('conflict', `${reason} Fork the mission instead.`);
}
