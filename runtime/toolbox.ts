import type { Agent } from '../agents/agent.ts';
import { nameOf } from '../agents/runner/primitives.ts';
import { isTool, type Tool } from '../agents/tool.ts';
import { Problem } from '../domain/base/problem.ts';
import type { Limit } from '../domain/limits/limit.ts';
import type { ToolCode, ToolSpec } from '../domain/tools/tool.ts';

export interface BoundTool {
  spec: ToolSpec;
  code: ToolCode;
  /** An MCP tool's code for coded agents, which may read a file's base64 in its result. */
  inlineCode?: ToolCode;
  /** The MCP server or OpenAPI description that offers it. An agent that names the server gets all of its tools. */
  server?: string;
  limit?: Limit;
  /** The limit that all of its server's tools share. */
  serverLimit?: Limit;
  /** Its compensation, where that was given as a definition. */
  compensationTool?: Tool;
}

/** A worker's tools. Resolves the names and definitions in an agent's `tools`. */
export class Toolbox {
  readonly #tools: Map<string, BoundTool>;

  constructor(builtIn: BoundTool[], exported: Tool[], configured: BoundTool[]) {
    const tools = [...exported.flatMap((tool) => bind(tool) ?? []), ...configured];
    assertUnique(tools.map(({ spec }) => `the tool ${spec.name}`));
    this.#tools = new Map([...builtIn, ...tools].map((tool) => [tool.spec.name, tool]));
    const shadow = configured.find(({ server }) => server && this.#tools.has(server))?.server;
    if (shadow) throw new Problem('invalid', `${shadow} is the name of both a tool and an entry under mcp or openapi.`);
  }

  /** Looks in the agent's own tools, then among tools defined as compensations, then by name in the worker's. */
  find(name: string, own: Agent['tools']): BoundTool | undefined {
    const found = own.find((tool) => nameOf(tool) === name);
    if (found) return this.#resolve(found);
    const compensations = [...own, ...this.#tools.keys()].flatMap(
      (tool) => this.#resolve(tool)?.compensationTool ?? [],
    );
    return this.#resolve(compensations.find((tool) => tool.name === name) ?? name);
  }

  /** Throws if one of the agent's tools, or a compensation of one, is missing. */
  specsOf(agent: Agent): ToolSpec[] {
    const named = [...new Set(agent.tools.flatMap((tool) => this.#expand(tool)))];
    assertUnique(named.map((tool) => `the tool ${nameOf(tool)} of the agent ${agent.name}`));
    return named.map((tool) => {
      const { spec, compensationTool } = this.#require(`The agent ${agent.name}`, tool);
      const name = spec.compensate?.tool;
      const undo = name && (compensationTool ?? named.find((each) => nameOf(each) === name) ?? name);
      if (undo) this.#require(`The compensation of ${spec.name}`, undo);
      return spec;
    });
  }

  /** The worker's tools, then those that agents hold by definition, each followed by its compensation. */
  all(agents: Agent[]): BoundTool[] {
    const held = agents.flatMap(({ tools }) => tools.flatMap((tool) => this.#resolve(tool) ?? []));
    const compensation = ({ compensationTool }: BoundTool) => (compensationTool && bind(compensationTool)) ?? [];
    return [...this.#tools.values(), ...held].flatMap((tool) => [tool, compensation(tool)].flat());
  }

  #resolve(tool: Tool | string): BoundTool | undefined {
    return (typeof tool === 'string' ? undefined : bind(tool)) ?? this.#tools.get(nameOf(tool));
  }

  #require(who: string, tool: Tool | string): BoundTool {
    const bound = this.#resolve(tool);
    if (bound) return bound;
    const known = [...this.#tools.keys()].join(', ');
    throw new Problem('invalid', `${who} names the tool ${nameOf(tool)}, but the tools are: ${known}.`);
  }

  /** The name of a server stands for the names of its tools. */
  #expand(tool: Tool | string): (Tool | string)[] {
    const offered = [...this.#tools.values()].filter(({ server }) => server === tool);
    return offered.length > 0 ? offered.map(({ spec }) => spec.name) : [tool];
  }
}

function bind({ spec, input, limit, gate, run, compensate }: Tool): BoundTool | undefined {
  const compensationTool = isTool(compensate?.tool) ? compensate.tool : undefined;
  return run && { spec, limit, compensationTool, code: { input, gate, run, undo: compensate?.input } };
}

export function assertUnique(names: string[]): void {
  const duplicate = names.find((name, index) => names.indexOf(name) !== index);
  if (duplicate) throw new Problem('invalid', `There are two definitions of ${duplicate}.`);
}
