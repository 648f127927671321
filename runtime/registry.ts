import type { Deployment } from '../activities/engine.ts';
import { type Agent, type Child, isAgent } from '../agents/agent.ts';
import { declaredAgent } from '../agents/declared.ts';
import { nameOf } from '../agents/runner/primitives.ts';
import { isTool, type Tool } from '../agents/tool.ts';
import type { ChildRef, ChildSpec } from '../domain/child.ts';
import { messageOf } from '../domain/failure.ts';
import { type Manifest, unenforceable } from '../domain/manifest.ts';
import type { Model } from '../domain/model.ts';
import type { Redaction } from '../domain/policy.ts';
import { Problem } from '../domain/problem.ts';
import { toJsonSchema } from '../domain/schema.ts';
import type { ToolCode, ToolSpec } from '../domain/tool.ts';
import { type ModelSpec, noModel, READ_RESULT } from '../domain/turn.ts';
import { hashOf, type Published } from '../services/store/manifests.ts';
import type { Models } from './models.ts';

export interface BoundTool {
  spec: ToolSpec;
  code: ToolCode;
  /** The MCP server that offers it. An agent that names the server gets all of its tools. */
  server?: string;
  /** Its compensation, where that was given as a definition. */
  undoer?: Tool;
}

export interface BuiltIns {
  agents: Agent[];
  tools: BoundTool[];
}

/** Joins users' definitions with the built-in ones, which they replace by name, and checks that nothing is missing. */
export class Registry implements Deployment {
  readonly published: (Published & { hash: string })[];
  readonly #agents: Agent[];
  readonly #tools: Map<string, BoundTool>;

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
    const tools = [...exported.filter(isTool).flatMap((tool) => bind(tool) ?? []), ...configured];
    refuseTwins(agents.map(({ name, version }) => `version ${version} of the agent ${name}`));
    refuseTwins(tools.map(({ spec }) => `the tool ${spec.name}`));

    this.#tools = new Map([...builtIn.tools, ...tools].map((tool) => [tool.spec.name, tool]));
    const shadow = configured.find(({ server }) => server && this.#tools.has(server))?.server;
    if (shadow) throw new Problem('invalid', `${shadow} is the name of both a tool and an MCP server.`);
    this.#agents = [...builtIn.agents.filter(({ name }) => !agents.some((agent) => agent.name === name)), ...agents];
    this.published = this.#agents.map((agent) => {
      const manifest = this.#manifest(agent);
      return { manifest, hash: hashOf(manifest), current: this.#isCurrent(agent) };
    });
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
    return this.#find(manifest, name)?.code;
  }

  toolSpec(manifest: Manifest, name: string): ToolSpec | undefined {
    return this.#find(manifest, name)?.spec;
  }

  /** An agent's own definition comes first, then one that a definition names as its compensation. */
  #find(manifest: Manifest, name: string): BoundTool | undefined {
    const own = manifest.declared ? [] : (this.agent(manifest)?.tools ?? []);
    const found = own.find((tool) => nameOf(tool) === name);
    if (found) return this.#resolve(found);
    const undoers = [...own, ...this.#tools.keys()].flatMap((tool) => this.#resolve(tool)?.undoer ?? []);
    return this.#resolve(undoers.find((tool) => tool.name === name) ?? name);
  }

  #resolve(tool: Tool | string): BoundTool | undefined {
    return (typeof tool === 'string' ? undefined : bind(tool)) ?? this.#tools.get(nameOf(tool));
  }

  /** The name of an MCP server stands for the names of its tools. */
  #expand(tool: Tool | string): (Tool | string)[] {
    const offered = [...this.#tools.values()].filter(({ server }) => server === tool);
    return offered.length > 0 ? offered.map(({ spec }) => spec.name) : [tool];
  }

  #manifest(agent: Agent): Manifest {
    const named = [...new Set(agent.tools.flatMap((tool) => this.#expand(tool)))];
    refuseTwins(named.map((tool) => `the tool ${nameOf(tool)} of the agent ${agent.name}`));
    const tools = named.map((tool) => {
      const { spec, undoer } = this.#require(`The agent ${agent.name}`, tool);
      const undo = spec.compensate?.tool;
      if (undo)
        this.#require(
          `The compensation of ${spec.name}`,
          undoer ?? named.find((each) => nameOf(each) === undo) ?? undo,
        );
      return spec;
    });
    const agents = agent.agents.map((child) => this.#child(agent, child));
    refuseTwins([...tools, ...agents].map(({ name }) => `${name} among the tools and agents of ${agent.name}`));
    const { settings, declared = false, program } = agent;
    const mode = 'run' in program ? 'script' : 'durable';
    const schemas =
      'run' in program ? undefined : program.facts?.map(({ name, schema }) => [name, toJsonSchema(schema)]);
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
      ...(this.#redact.length > 0 && { redact: this.#redact }),
    });
  }

  #require(who: string, tool: Tool | string): BoundTool {
    const bound = this.#resolve(tool);
    if (bound) return bound;
    const known = [...this.#tools.keys()].join(', ');
    throw new Problem('invalid', `${who} names the tool ${nameOf(tool)}, but the tools are: ${known}.`);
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

function bind({ spec, input, gate, run, compensate }: Tool): BoundTool | undefined {
  const undoer = isTool(compensate?.tool) ? compensate.tool : undefined;
  return run && { spec, undoer, code: { input, gate, run, undo: compensate?.input } };
}

/** An agent that another names by its definition need not be exported too. */
function withChildren(exported: Agent[]): Agent[] {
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

function refuseTwins(names: string[]): void {
  const twin = names.find((name, index) => names.indexOf(name) !== index);
  if (twin) throw new Problem('invalid', `There are two definitions of ${twin}.`);
}
