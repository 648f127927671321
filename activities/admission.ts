import { type Failure, toFailure } from '../domain/failure.ts';
import { throughJson } from '../domain/json.ts';
import { refusal } from '../domain/policy.ts';
import { describeErrors, type FieldError, fieldErrors } from '../domain/problem.ts';
import { violations } from '../domain/schema.ts';
import type { ToolCode, ToolSpec } from '../domain/tool.ts';
import type { Call } from './agenda.ts';
import type { Engine } from './engine.ts';
import type { Pins } from './live-mission.ts';

type Refused = { error: Failure };
export type Admitted = { spec: ToolSpec; code: ToolCode | undefined; input: unknown };

/** Whether this mission may make this call, with this input. A refusal is the step's outcome, for the agent to see. */
export async function admit(
  engine: Engine,
  { manifest, started }: Pins,
  call: Call<'tool'>,
): Promise<Admitted | Refused> {
  const { name } = call.ref;
  const spec = manifest.tools.find((tool) => tool.name === name);
  if (!spec) {
    const known = manifest.tools.map((tool) => tool.name).join(', ') || 'none';
    return {
      error: { code: 'unknown_tool', message: `${name} is not one of this agent's tools, which are: ${known}.` },
    };
  }
  const forbidden = refusal(engine.policy, started, name);
  if (forbidden) return { error: { code: 'forbidden', message: forbidden } };

  const code = engine.deployment.tool(manifest, name);
  const input = throughJson(call.input);
  if (!code?.input) {
    const errors = violations(spec.input, input, 'input');
    return errors.length > 0 ? invalid(errors) : { spec, code, input };
  }
  try {
    const parsed = await code.input.safeParseAsync(input);
    return parsed.success ? { spec, code, input: parsed.data } : invalid(fieldErrors(parsed.error, 'input'));
  } catch (thrown) {
    return { error: toFailure(thrown, 'invalid_input') };
  }
}

function invalid(errors: FieldError[]): Refused {
  return { error: { code: 'invalid_input', message: describeErrors(errors) } };
}
