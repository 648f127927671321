import type { Deployment } from '../../activities/engine.ts';
import { remoteSpec } from '../../domain/tools/remote-task.ts';
import { type ToolCode, ToolSpec } from '../../domain/tools/tool.ts';
import type { Config } from '../config/schema.ts';
import { chosenOperations } from '../openapi-tools.ts';
import type { Registry } from '../registry.ts';
import type { BoundTool } from '../toolbox.ts';
import type { MadeCall } from './mission.ts';
import type { Replacement } from './run-agent.ts';

const OUTSIDE: ToolCode = { run() {} };

/** Stand-ins for the configured tools: same rules, no connection. An MCP server offers those `named`. */
export function outsideStandIns({ tools, mcp, openapi, a2a }: Config, named: string[]): BoundTool[] {
  const overHttp = Object.entries(tools).map(([name, { http, ...tool }]) => ({
    spec: ToolSpec.parse({ ...tool, name, timeout: http.timeout ?? tool.timeout }),
    code: OUTSIDE,
  }));
  const overMcp = Object.entries(mcp).flatMap(([server, settings]) => {
    const overrides = new Map(
      Object.entries(settings.tools).map(([own, rules]) => [rules.name ?? `${server}_${own}`, rules]),
    );
    const offered = named.filter((name) => name.startsWith(`${server}_`) && !Object.hasOwn(tools, name));
    const names = new Set([...overrides.keys(), ...offered]);
    // Offer a placeholder tool, since an agent cannot name a server that has none.
    return (names.size > 0 ? [...names] : [`${server}_tool`]).map((name) => {
      const { description = name, ...rules } = overrides.get(name) ?? {};
      const spec = ToolSpec.parse({ ...settings, ...rules, name, description, input: { type: 'object' } });
      return { spec, server, code: OUTSIDE };
    });
  });
  const described = Object.entries(openapi).flatMap(([server, settings]) =>
    chosenOperations(server, settings).operations.map(({ spec }) => ({ spec, server, code: OUTSIDE })),
  );
  const remote = Object.entries(a2a).map(([name, settings]) => ({
    spec: remoteSpec(name, settings.description ?? name, settings),
    code: OUTSIDE,
  }));
  return [...overHttp, ...described, ...overMcp, ...remote];
}

/** Wraps the deployment to run the test's replacement tools, and to record each call in `calls`. */
export function replaceTools(registry: Registry, given: Record<string, Replacement>, calls: MadeCall[]): Deployment {
  const replacements = new Map(Object.entries(given));
  for (const [name, run] of replacements) {
    if (typeof run !== 'function') throw new TypeError(`tools.${name}: must be a function.`);
    if (!registry.published.some(({ manifest }) => registry.tool(manifest, name)))
      throw new TypeError(`tools.${name}: there is no tool ${name} to replace.`);
  }
  return {
    limits: { calls: new Map(), missions: new Map() },
    agent: (manifest) => registry.agent(manifest),
    child: (spec) => registry.child(spec),
    model: (name, spec) => registry.model(name, spec),
    toolSpec: (manifest, name) => registry.toolSpec(manifest, name),
    tool(manifest, tool) {
      const code = registry.tool(manifest, tool);
      if (!code) return undefined;
      if (code === OUTSIDE && !replacements.has(tool))
        throw new Error(`${tool} would call an outside system. Replace it: tools: { ${tool}: (input) => result }.`);
      const run: ToolCode['run'] = (input, context) => {
        calls.push({ tool, input });
        return (replacements.get(tool) ?? code.run)(input, context);
      };
      return { ...code, run };
    },
  };
}
