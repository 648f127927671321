import type { z } from 'zod';
import { type Failure, toFailure } from '../../domain/base/failure.ts';
import { throughJson } from '../../domain/base/json.ts';
import { describeErrors, type FieldError, fieldErrors } from '../../domain/base/problem.ts';
import { violations, withoutRounding } from '../../domain/base/schema.ts';
import { throwIfHostDown } from '../../domain/hosts/down.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import type { StepRef } from '../../domain/ledger/entry.ts';
import { refusal } from '../../domain/tools/policy.ts';
import type { ToolCode, ToolSpec } from '../../domain/tools/tool.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';
import { currentRequester } from '../cache/requester.ts';
import type { Engine } from '../engine.ts';
import { wrongFiles } from './mission-files.ts';

type Refused = { error: Failure };

interface Authority {
  spec: ToolSpec;
  /** Only a grant allows it, and it has not yet been counted against that grant. */
  needsGrant?: true;
  /** It is a compensation, and so outside the budget. */
  undoes: boolean;
}

export type Authorized = Authority & { code: ToolCode | undefined; requester: Caller; input: unknown };

/** The agent's own tools, and those that the mission has been granted. */
export function toolsOf({ manifest: { tools }, state }: Snapshot): ToolSpec[] {
  const granted = Array.from(state.grants.values(), ({ spec }) => spec);
  return [...tools, ...granted.filter(({ name }) => !tools.some((tool) => tool.name === name))];
}

/** Checks that this mission may make this call with this input. A refusal becomes the step's error. */
export async function authorizeCall(mission: LiveMission, ref: StepRef, asked: unknown): Promise<Authorized | Refused> {
  const { engine } = mission;
  const requester = await currentRequester(engine, mission.pins, engine.policy.tools[ref.name]?.roles !== undefined);
  const authority = await mission.replayAndRead((snapshot) => authorize(snapshot, engine, requester, ref));
  if ('code' in authority) return { error: authority };

  const code = engine.deployment.tool(mission.pins.manifest, ref.name);
  const authorized = (input: unknown) => ({ code, requester, input, ...authority });
  const input = throughJson(asked);
  const wrong = await wrongFiles(engine, mission.pins.id, input, 'input');
  if (wrong) return { error: { code: 'invalid_input', message: wrong } };
  if (!code?.input) {
    const errors = violations(authority.spec.input, input, 'input', { exact: true });
    return errors.length > 0 ? invalid(errors) : authorized(input);
  }
  const parsed = await parseInput(code.input, input);
  return 'output' in parsed ? authorized(parsed.output) : { error: parsed.error };
}

/** Applies a tool's own schema, with its refinements, defaults and transforms. Without `errors`, the schema threw. */
export async function parseInput(
  schema: z.ZodType,
  input: unknown,
): Promise<{ output: unknown } | (Refused & { errors?: FieldError[] })> {
  try {
    const { data: output, error } = await withoutRounding(schema, input).safeParseAsync(input);
    const errors = error && fieldErrors(error, 'input');
    return errors ? { errors, ...invalid(errors) } : { output };
  } catch (thrown) {
    throwIfHostDown(thrown);
    return { error: toFailure(thrown, 'invalid_input') };
  }
}

function authorize(
  snapshot: Snapshot,
  engine: Engine,
  requester: Caller,
  { name, step }: StepRef,
): Authority | Failure {
  const { manifest, started, state } = snapshot;
  const undoes = state.undoing !== undefined;
  const own = manifest.tools.find((tool) => tool.name === name);
  const grant = state.grants.get(name);
  const spec = own ?? grant?.spec ?? (undoes ? engine.deployment.toolSpec(manifest, name) : undefined);
  if (!spec) {
    const known = manifest.tools.map((tool) => tool.name).join(', ') || 'none';
    return { code: 'unknown_tool', message: `${name} is not one of this agent's tools, which are: ${known}.` };
  }

  const forbidden = (message: string) => ({ code: 'forbidden', message });
  const { allowedTools } = started.constraints;
  // Allowing a tool also allows its compensation.
  const compensable = undoes ? manifest.tools.filter((tool) => allowedTools?.includes(tool.name)) : [];
  if (allowedTools?.includes(name) === false && !compensable.some((tool) => tool.compensate?.tool === name)) {
    return forbidden(`This mission's constraints do not allow ${name}.`);
  }
  const refused = refusal(engine.policy, { ...started, requester }, name);
  if (!refused && (own || undoes)) return { spec, undoes };
  if (!grant) return forbidden(refused ?? '');
  if (state.step(step).granted) return { spec, undoes };
  return grant.used < grant.given
    ? { spec, undoes, needsGrant: true }
    : forbidden(`The calls of ${name} that were granted are used.`);
}

function invalid(errors: FieldError[]): Refused {
  return { error: { code: 'invalid_input', message: describeErrors(errors) } };
}
