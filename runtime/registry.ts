import type { Deployment } from '../activities/engine.ts';
import { type Agent, type Child, isAgent } from '../agents/agent.ts';
import { nameOf } from '../agents/runner/primitives.ts';
import { isTool } from '../agents/tool.ts';
import { declaredAgent } from '../agents/tool-loop/declared.ts';
import { messageOf } from '../domain/base/failure.ts';
import { Problem } from '../domain/base/problem.ts';
import { toJsonSchema } from '../domain/base/schema.ts';
import type { DeployedLimits } from '../domain/limits/limit.ts';
import type { ChildRef, ChildSpec } from '../domain/mission/child.ts';
import { type Manifest, unenforceable } from '../domain/mission/manifest.ts';
import type { Model } from '../domain/models/model.ts';
import { type ModelSpec, noModel, READ_RESULT } from '../domain/models/turn.ts';
import type { Redaction } from '../domain/tools/policy.ts';
import type { ToolCode, ToolSpec } from '../domain/tools/tool.ts';
import { hashOf, type Published } from '../services/store/deployment/manifests.ts';
import { deployedLimits } from './limits.ts';
import type { Models } from './models.ts';
import { assertUnique, type BoundTool, Toolbox } from './toolbox.ts';

export interface BuiltIns {
  agents: Agent[];
  tools: BoundTool[];
}

/** Merges the user's definitions over the built-in ones, by name, and checks that every reference resolves. */
export class Registry implements Deployment {
  readonly published: (Published & { hash: string })[];
  readonly limits: DeployedLimits;
  readonly #agents: Agent[];
  readonly #tools: Toolbox;
  readonly #models: Models;
  readonly #redact: Redaction[];

  constructor(
    builtIn: BuiltIns,
    definitions: unknown[],
    configured: BoundTool[],
    models: Models,
    redact: Redaction[] = [],
  ) {
    this.#models = models;
    this.#redact = redact;
    const exported = [...new Set(definitions)];
    const agents = withChildren(exported.filter(isAgent)).filter((agent) => !builtIn.agents.includes(agent));
    assertUnique(agents.map(({ name, version }) => `version ${version} of the agent ${name}`));
    this.#tools = new Toolbox(builtIn.tools, exported.filter(isTool), configured);
    this.#agents = [...builtIn.agents.filter(({ name }) => !agents.some((agent) => agent.name === name)), ...agents];
    this.published = this.#agents.map((agent) => {
      const manifest = this.#manifest(agent);
      return { manifest, hash: hashOf(manifest), current: this.#isCurrent(agent) };
    });
    const current = this.#agents.filter((agent) => this.#isCurrent(agent));
    this.limits = deployedLimits(current, this.#tools.all([...current, ...this.#agents]), models);
  }

  model(name: string, spec: ModelSpec): Model | undefined {
    return this.#models.open(name, spec);
  }

  agent(manifest: Manifest): Agent | undefined {
    const { name, version, declared } = manifest;
    if (declared) return declaredAgent(manifest, []);
    return this.#agents.find((agent) => agent.name === name && agent.version === version && !agent.declared);
  }

  child({ name, version }: ChildRef) {
    return this.published.find(
      ({ manifest, current }) => manifest.name === name && (version ? manifest.version === version : current),
    );
  }

  tool(manifest: Manifest, name: string): ToolCode | undefined {
    const { code, inlineCode = code } = this.#find(manifest, name) ?? {};
    return manifest.declared ? code : inlineCode;
  }

  toolSpec(manifest: Manifest, name: string): ToolSpec | undefined {
    return this.#find(manifest, name)?.spec;
  }

  #find(manifest: Manifest, name: string): BoundTool | undefined {
    return this.#tools.find(name, manifest.declared ? [] : (this.agent(manifest)?.tools ?? []));
  }

  #manifest(agent: Agent): Manifest {
    const tools = this.#tools.specsOf(agent);
    const agents = agent.agents.map((child) => this.#child(agent, child));
    assertUnique([...tools, ...agents].map(({ name }) => `${name} among the tools and agents of ${agent.name}`));
    const { settings, declared = false, program } = agent;
    const mode = 'step' in program ? 'durable' : 'script';
    const schemas =
      'step' in program ? program.facts?.map(({ name, schema }) => [name, toJsonSchema(schema)]) : undefined;
    const facts = schemas && Object.fromEntries(schemas);
    return checked({
      ...settings,
      mode,
      declared,
      input: inputSchema(agent),
      tools,
      agents,
      facts,
      models: this.#models.specs,
      ...('connect' in program && { host: program.host }),
      ...(this.#redact.length > 0 && { redact: this.#redact }),
    });
  }

  #child(parent: Agent, child: Child): ChildSpec {
    const name = nameOf(child);
    const agent = isAgent(child) ? child : this.#agents.find((each) => each.name === name && this.#isCurrent(each));
    if (!agent) {
      const known = [...new Set(this.#agents.map(nameOf))].join(', ');
      throw new Problem('invalid', `The agent ${parent.name} names the agent ${name}, but the agents are: ${known}.`);
    }
    const detached = typeof child === 'object' && 'detached' in child && Boolean(child.detached);
    const version = isAgent(child) ? child.version : undefined;
    return { name, version, description: agent.settings.description, input: inputSchema(agent), detached };
  }

  #isCurrent(agent: Agent): boolean {
    const versions = this.#agents.filter(({ name }) => name === agent.name);
    if (versions.length === 1) return true;
    if (versions.filter(({ current }) => current).length === 1) return agent.current;
    throw new Problem(
      'invalid',
      `The agent ${agent.name} has ${versions.length} versions: mark one with current: true.`,
    );
  }
}

function checked(manifest: Manifest): Manifest {
  const { name, model, models, tools, budget } = manifest;
  const refuse = (reason: string) => new Problem('invalid', `The agent ${name} cannot run. ${reason}`);
  if (model && !Object.hasOwn(models, model)) throw refuse(noModel(model));
  if (tools.some((tool) => tool.name === READ_RESULT.name)) throw refuse(`The tool name ${READ_RESULT.name} is taken.`);
  const reason = unenforceable(manifest, budget);
  if (reason) throw refuse(reason);
  return manifest;
}

/** Adds the child agents that are referenced by definition, which therefore need no export of their own. */
export function withChildren(exported: Agent[]): Agent[] {
  const all = new Set(exported);
  for (const agent of all) for (const child of agent.agents) if (isAgent(child)) all.add(child);
  return [...all];
}

function inputSchema({ name, input }: Agent) {
  try {
    return toJsonSchema(input);
  } catch (error) {
    throw new Problem('invalid', `The input of the agent ${name} has no JSON Schema: ${messageOf(error)}`);
  }
}
