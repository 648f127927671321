import { z } from 'zod';
import { markedForWire } from '../../domain/base/digits.ts';
import { describeErrors, fieldErrors, Problem } from '../../domain/base/problem.ts';
import type { MissionFiles } from '../../domain/files/file.ts';
import type { ListedAgent, ListedTool, Listing, Session } from '../../domain/hosts/protocol.ts';
import { Concurrency, Limit } from '../../domain/limits/limit.ts';
import { AgentSettings } from '../../domain/mission/manifest.ts';
import type { ModelSpec } from '../../domain/models/turn.ts';
import { type ToolContext, ToolSpec } from '../../domain/tools/tool.ts';
import type { Agent } from '../agent.ts';
import type { MissionInfo } from '../context.ts';
import type { Tool } from '../tool.ts';
import { resultOf } from './outcome.ts';
import { Relay } from './relay.ts';
import { checking, publishing } from './schemas.ts';

/** What a host's agents and tools need of the worker. */
export interface HostLink {
  name: string;
  /** Rejects with `HostDown` unless the host is up, and has that agent. */
  session(agent?: Pick<ListedAgent, 'name' | 'version'>): Promise<Session>;
  filesOf(mission: MissionInfo): MissionFiles;
  patienceMs: number;
}

const AgentOptions = AgentSettings.extend({ current: z.boolean().default(false), concurrency: Concurrency.optional() });
const ToolOptions = ToolSpec.extend({ limit: Limit.optional() });
const Checked = z.object({
  input: z.unknown().optional(),
  errors: z.array(z.object({ field: z.string(), message: z.string() })).default([]),
});

/** A host's listing as ordinary agents and tools. Throws a `Problem` that names the first wrong option. */
export function hostedDefinitions(link: HostLink, { agents, tools }: Pick<Listing, 'agents' | 'tools'>) {
  return [...agents.map((agent) => hostedAgent(link, agent)), ...tools.map((tool) => hostedTool(link, tool))];
}

function optionsOf<Schema extends z.ZodType>(link: HostLink, what: string, schema: Schema, listed: { name: string }) {
  const { data, error } = schema.safeParse(listed);
  if (!error) return data;
  throw new Problem('invalid', `hosts.${link.name}: the ${what} ${listed.name}: ${describeErrors(fieldErrors(error))}`);
}

function hostedAgent(link: HostLink, listed: ListedAgent): Agent {
  const { current, concurrency, ...settings } = optionsOf(link, 'agent', AgentOptions, listed);
  const { name, version, input: schema, tools, agents } = listed;
  return {
    ...{ kind: 'godwit.agent', name, version, current, settings, concurrency, tools, agents },
    input: publishing(schema),
    program: {
      host: link.name,
      async connect(manifest) {
        const session = await link.session(listed);
        return (ctx, input, onLost) => {
          const start = {
            agent: { ...ctx.agent, instructions: manifest.instructions },
            mission: ctx.mission,
            input: markedForWire(schema, input),
            model: manifest.model ?? 'default',
            models: Object.entries(manifest.models).map(modelOffer),
            tools: manifest.tools.map(({ name, description, input }) => ({ name, description, schema: input })),
            patienceMs: link.patienceMs,
          };
          return new Relay(session, { ctx, start, onLost, files: link.filesOf(ctx.mission) });
        };
      },
    },
  };
}

const modelOffer = ([name, { api, model }]: [string, ModelSpec]) => ({ name, api, model });

function hostedTool(link: HostLink, listed: ListedTool): Tool {
  const { computed, ...approval } = listed.approval ?? {};
  const written = { ...listed, approval: listed.approval && approval };
  const { limit, ...spec } = optionsOf(link, 'tool', ToolOptions, written);
  if (spec.approval && !spec.approval.from && !computed)
    throw new Problem('invalid', `hosts.${link.name}: the tool ${spec.name}: approval.from: is required`);

  async function ask(method: string, input: unknown, more: object = {}, context?: ToolContext): Promise<unknown> {
    const scope = (await link.session()).open({ files: context?.files });
    const params = { tool: spec.name, input: markedForWire(spec.input, input), ...more };
    try {
      // A call is awaited past its timeout, as any tool's is, since a late result is still recorded.
      if (!context) return resultOf(await scope.request(method, params, link.patienceMs));
      context.signal.addEventListener('abort', () => void scope.request('tool.abort').catch(() => {}));
      return resultOf(await scope.request(method, params));
    } finally {
      scope.close();
    }
  }

  return {
    ...{ kind: 'godwit.tool', name: spec.name, spec, limit },
    // This runs before each attempt's claim, so a host that is down uses no budget, and leaves no `unsafe` call in doubt.
    input: checking(spec.input).transform(async (given, context) => {
      // Any other call saves the round trip, and is validated as it is made.
      if (!spec.approval && spec.effect !== 'unsafe') return link.session().then(() => given);
      const { input, errors } = Checked.parse(await ask('tool.check', given));
      for (const { field, message } of errors)
        context.addIssue({ code: 'custom', path: field ? [field] : [], message });
      return input;
    }),
    gate: computed ? (input, context) => ask('tool.gate', input, context) as Promise<object | false> : undefined,
    compensate: spec.compensate && {
      tool: spec.compensate.tool,
      input: (input, result) => ask('tool.undo', input, { result }),
    },
    run(input, context) {
      const { files: _files, signal: _signal, ...told } = context;
      return ask('tool.call', input, { context: told }, context);
    },
  };
}
