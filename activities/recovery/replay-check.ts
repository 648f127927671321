import { Runner, type RunnerOptions } from '../../agents/runner/runner.ts';
import type { Entry } from '../../domain/ledger/entry.ts';
import { MissionState } from '../../domain/ledger/mission-state.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import type { MissionStatus } from '../../domain/mission/mission.ts';
import { usableModels } from '../../domain/models/turn.ts';
import type { Grant } from '../../domain/tools/grant.ts';
import type { Block, BlockCause } from '../../domain/waits/block.ts';
import type { Deployment } from '../engine.ts';

/** Why a deployment could not continue a mission. */
export interface Breakage {
  cause: BlockCause | 'would_fail';
  reason: string;
  step?: string;
  /** The mission is blocked for this cause now, so the deployment makes it no worse. */
  already?: true;
}

export interface Checked extends Omit<RunnerOptions, 'agent'> {
  status: MissionStatus;
  /** From its last checkpoint on. */
  entries: Entry[];
}

/** Replays a mission as a worker would on picking it up, and executes none of what the agent asks for. */
export async function checkMission(deployment: Deployment, mission: Checked): Promise<Breakage[]> {
  const { missionId, manifest, entries } = mission;
  const state = new MissionState(missionId);
  for (const entry of entries) state.apply(entry);

  if (state.phase.name === 'unreadable') return [unknownKind(state.phase.kind)];
  const found = deployment.agent(manifest)
    ? [...(await replay(deployment, mission, state)), ...unreachable(deployment, manifest, [...state.grants.values()])]
    : [versionMissing(manifest)];
  return found.map((each) => (state.isBlockedBy(each.cause) ? { ...each, already: true } : each));
}

/** A paused or blocked mission is replayed too, since it will be replayed when it continues. */
async function replay(deployment: Deployment, mission: Checked, state: MissionState): Promise<Breakage[]> {
  if (state.stopRequest) return [];
  const runner = new Runner({ ...mission, agent: deployment.agent(mission.manifest) });
  await runner.deliver(mission.entries).finally(() => runner.close());
  const { fault, divergedAt, run } = runner;
  if (fault) {
    const threw = fault.error ? ` The error: ${fault.error.message}` : '';
    return [{ cause: fault.cause, reason: fault.reason + threw, step: divergedAt }];
  }
  // Only a waiting mission is known not to throw under its present code. Any other may have been about to fail.
  const settled = mission.status === 'waiting' && ![...state.children.values()].some(({ stopping }) => stopping);
  const error = settled && run?.ending && 'error' in run.ending && run.ending.error;
  return error ? [{ cause: 'would_fail', reason: `On replay the agent throws: ${error.message}` }] : [];
}

/** The pinned tools, models and child agents that this deployment lacks. */
export function unreachable(deployment: Deployment, manifest: Manifest, grants: Grant[] = []): Breakage[] {
  const specs = [...manifest.tools, ...grants.map(({ spec }) => spec)];
  const tools = new Set(specs.flatMap(({ name, compensate }) => [name, compensate?.tool ?? name]));

  return [
    ...[...tools]
      .filter((name) => !deployment.tool(manifest, name))
      .map((name): Breakage => ({ cause: 'tool_missing', reason: `The tool ${name} has no code or address.` })),
    ...usableModels(manifest)
      .filter(([name, spec]) => !deployment.model(name, spec))
      .map(([name, { model, api }]): Breakage => {
        return { cause: 'model_missing', reason: `The model "${name}", which is ${model} (${api}), has no address.` };
      }),
    ...manifest.agents.filter((child) => !deployment.child(child)).map(versionMissing),
  ];
}

export function unknownKind(kind: string): Block {
  const reason = `The ledger has an entry of kind "${kind}", which this release of Godwit does not know. Deploy the release that wrote it.`;
  return { cause: 'version_missing', reason };
}

function versionMissing({ name, version }: { name: string; version?: string }): Breakage {
  const what = version ? `Version ${version} of ${name}` : `The agent ${name}`;
  return { cause: 'version_missing', reason: `${what} is not deployed.` };
}
