import { type Failure, toFailure } from '../domain/failure.ts';
import type { Caller } from '../domain/identity.ts';
import { throughJson } from '../domain/json.ts';
import { refusal } from '../domain/policy.ts';
import { describeErrors, type FieldError, fieldErrors } from '../domain/problem.ts';
import { violations } from '../domain/schema.ts';
import type { ToolCode, ToolSpec } from '../domain/tool.ts';
import type { Engine } from './engine.ts';
import type { Pins } from './live-mission.ts';
import { currentRequester } from './requester.ts';

type Refused = { error: Failure };
export type Admitted = { spec: ToolSpec; code: ToolCode | undefined; requester: Caller; input: unknown };

/** Whether this mission may make this call, with this input. A refusal is the step's outcome, for the agent to see. */
export async function admit(engine: Engine, pins: Pins, name: string, asked: unknown): Promise<Admitted | Refused> {
  const { manifest, started } = pins;
  const spec = manifest.tools.find((tool) => tool.name === name);
  if (!spec) {
    const known = manifest.tools.map((tool) => tool.name).join(', ') || 'none';
    return {
      error: { code: 'unknown_tool', message: `${name} is not one of this agent's tools, which are: ${known}.` },
    };
  }
  const requester = await currentRequester(engine, pins, engine.policy.tools[name]?.roles !== undefined);
  const forbidden = refusal(engine.policy, { ...started, requester }, name);
  if (forbidden) return { error: { code: 'forbidden', message: forbidden } };

  const code = engine.deployment.tool(manifest, name);
  const input = throughJson(asked);
  if (!code?.input) {
    const errors = violations(spec.input, input, 'input');
    return errors.length > 0 ? invalid(errors) : { spec, code, requester, input };
  }
  try {
    const parsed = await code.input.safeParseAsync(input);
    return parsed.success ? { spec, code, requester, input: parsed.data } : invalid(fieldErrors(parsed.error, 'input'));
  } catch (thrown) {
    return { error: toFailure(thrown, 'invalid_input') };
  }
}

function invalid(errors: FieldError[]): Refused {
  return { error: { code: 'invalid_input', message: describeErrors(errors) } };
}
