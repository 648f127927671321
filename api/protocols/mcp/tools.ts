import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { alternatives, mapSchemas } from '../../../domain/base/dialect.ts';
import { type JsonSchema, toJsonSchema } from '../../../domain/base/schema.ts';
import { Name } from '../../../domain/base/text.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import { type Manifest, mayStart } from '../../../domain/mission/manifest.ts';
import type { Database } from '../../../services/store/db/database.ts';
import { listPublished } from '../../../services/store/deployment/manifests.ts';

const missionId = Name.describe('The id that the call of an agent returned.');

/** For clients without tasks. None of them can approve or reject anything. */
export const OWN_TOOLS = {
  mission_status: {
    description:
      "Says how a mission stands, and gives its result once it has ended. Without an id, lists the user's 20 newest.",
    input: z.strictObject({
      missionId: missionId.optional(),
      wait: z.boolean().optional().describe('Wait a while for it to end or to ask something.'),
    }),
    annotations: { readOnlyHint: true },
  },
  mission_answer: {
    description: "Gives the user's answer to a mission's question. Ask the user for it. This cannot approve anything.",
    input: z.strictObject({
      missionId,
      answer: z.unknown().describe("A value that fits the question's schema, or the user's words."),
      questionId: Name.optional().describe('Needed if it has several questions.'),
    }),
    annotations: { destructiveHint: false },
  },
  mission_cancel: {
    description: 'Cancels a mission, and undoes what can be undone.',
    input: z.strictObject({ missionId, reason: z.string().max(10_000).optional() }),
    annotations: { idempotentHint: true },
  },
};

/** The agents that the caller may start, or only the one of that name. */
export async function agentsOf(db: Database, caller: Caller, name?: string): Promise<Manifest[]> {
  return (await listPublished(db, name))
    .filter(({ manifest, current }) => current && !manifest.specialist && mayStart(caller, manifest))
    .map(({ manifest }) => manifest)
    .filter((manifest) => !Object.hasOwn(OWN_TOOLS, manifest.name));
}

export async function listTools(db: Database, caller: Caller): Promise<Tool[]> {
  const agents = (await agentsOf(db, caller)).map(({ name, description, input }) => ({
    name,
    description: description || `Starts a mission of the agent ${name}.`,
    inputSchema: isObject(input) ? { ...input, type: 'object' } : wrapped(input),
  }));
  const own = Object.entries(OWN_TOOLS).map(([name, { input, ...tool }]) => ({
    name,
    inputSchema: toJsonSchema(input),
    ...tool,
  }));
  return [...agents, ...own] as Tool[];
}

/** A tool's arguments are an object, so any other input is their field `input`. */
export function inputOf({ input }: Manifest, args: Record<string, unknown> = {}): unknown {
  return isObject(input) ? args : args.input;
}

function isObject(schema: JsonSchema): boolean {
  return alternatives(schema, [schema]).every(({ type = 'object' }) => type === 'object');
}

function wrapped(schema: JsonSchema): JsonSchema {
  const input = mapSchemas(schema, (part) =>
    typeof part.$ref === 'string' ? { ...part, $ref: part.$ref.replace(/^#(?=\/|$)/, '#/properties/input') } : part,
  );
  return { type: 'object', properties: { input }, required: ['input'] };
}
