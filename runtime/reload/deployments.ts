import pLimit from 'p-limit';
import type { Deployment, Engine } from '../../activities/engine.ts';
import type { ChildRef } from '../../domain/mission/child.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import type { ModelSpec } from '../../domain/models/turn.ts';
import type { Publisher } from '../presence.ts';
import type { Registry } from '../registry.ts';

/**
 * Replaces the definitions of the modules, or of the named host, and returns the names of all agents. Or it throws, and
 * changes nothing.
 */
export type Redeploy = (definitions: unknown[], host?: string) => Promise<string[]>;

/** Definitions by the name of their host. Those of the modules are under `undefined`. */
export type DefinitionsBySource = ReadonlyMap<string | undefined, unknown[]>;

/** A call or run in progress already holds its code, and so finishes on the old definitions. */
export function redeployer(
  engine: Engine,
  publisher: Publisher,
  first: { registry: Registry; sources: DefinitionsBySource },
  register: (definitions: unknown[]) => Registry,
): Redeploy {
  const deployments = new Deployments(first.registry);
  const inTurn = pLimit(1);
  let { sources } = first;
  return (definitions, host) =>
    inTurn(async () => {
      const next = new Map(sources).set(host, definitions);
      const registry = register([...next.values()].flat());
      await publisher.publish(registry.published);
      sources = next;
      deployments.add(registry);
      engine.deployment = deployments;
      return registry.published.map(({ manifest }) => `${manifest.name}@${manifest.version}`);
    });
}

/** The newest code of every version that was loaded, so that raising a version does not strand its open missions. */
class Deployments implements Deployment {
  readonly #byVersion = new Map<string, Registry>();
  #newest: Registry;

  constructor(first: Registry) {
    this.#newest = first;
    this.add(first);
  }

  add(registry: Registry): void {
    this.#newest = registry;
    // A hosted version is not kept, since its code ends with the process that listed it.
    for (const { manifest } of registry.published) if (!manifest.host) this.#byVersion.set(keyOf(manifest), registry);
  }

  get limits() {
    return this.#newest.limits;
  }

  agent(manifest: Manifest) {
    return this.#with(manifest).agent(manifest);
  }

  child(spec: ChildRef) {
    return this.#with(spec).child(spec);
  }

  tool(manifest: Manifest, name: string) {
    return this.#with(manifest).tool(manifest, name);
  }

  toolSpec(manifest: Manifest, name: string) {
    return this.#with(manifest).toolSpec(manifest, name);
  }

  model(name: string, spec: ModelSpec) {
    return this.#newest.model(name, spec);
  }

  #with(agent: ChildRef): Registry {
    if (agent.version && this.#newest.child(agent)) return this.#newest;
    return this.#byVersion.get(keyOf(agent)) ?? this.#newest;
  }
}

function keyOf({ name, version }: ChildRef): string {
  return JSON.stringify([name, version]);
}
