import { throughJson } from '../../domain/base/json.ts';
import { clip } from '../../domain/base/text.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import { toShown } from '../../domain/waits/approved-input.ts';
import type { Verdict } from '../../domain/waits/edit.ts';
import { recordVerdict } from '../../services/missions/decisions.ts';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import type { Decision } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';
import { parseInput } from '../calls/authorize-tool.ts';
import type { Engine } from '../engine.ts';

/** A refinement may do I/O, and the mission can do nothing else meanwhile. */
const CHECK_MS = 10_000;
const MAX_ERRORS = 20;
const MAX_TEXT = 500;

/** Puts a pending edit through its tool's own schema, which only a worker has. */
export function checkEdits({ id, state, manifest }: Snapshot, engine: Engine): Decision | Promise<Decision> {
  const { id: waitId, call, pendingEdit } = state.openWaits.find((wait) => wait.pendingEdit) ?? {};
  if (!waitId || !call || !pendingEdit) return [];
  return judge(engine, manifest, call.tool, pendingEdit.input).then(
    (verdict) => (db) => recordVerdict(db, id, waitId, pendingEdit.at, verdict),
  );
}

async function judge(engine: Engine, manifest: Manifest, tool: string, edit: unknown): Promise<Verdict> {
  const refuse = (message: string): Verdict => ({ errors: [{ field: 'input', message }] });
  const code = engine.deployment.tool(manifest, tool);
  if (!code) return refuse(`could not be checked, since the worker has no code for ${tool}`);
  if (!code.input) return { input: edit };
  const parsed = await withTimeout(CHECK_MS, parseInput(code.input, throughJson(edit)));
  if (parsed === TIMED_OUT) return refuse(`could not be checked within ${CHECK_MS / 1000} s`);
  if ('output' in parsed) return { input: toShown(parsed.output) ?? null };
  const errors = parsed.errors ?? [{ field: 'input', message: parsed.error.message }];
  const safe = (text: string) => clip(engine.redact(text), MAX_TEXT);
  return {
    errors: errors.slice(0, MAX_ERRORS).map(({ field, message }) => ({ field: safe(field), message: safe(message) })),
  };
}
