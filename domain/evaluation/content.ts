import { Masking, TracingSettings } from '../telemetry/masking.ts';
import type { Redaction } from '../tools/policy.ts';
import type { Case } from './case.ts';

/** The fields of a step or an ending that hold what users, agents and tools wrote. */
const CONTENT = ['input', 'result', 'answer', 'edit', 'comment', 'message'];
const NESTED = ['error', 'callback'];

/** Changes the content of a step or an ending, and not its shape. `change` must leave a text a text. */
export function mapContent<Holder extends object>(holder: Holder, change: (value: unknown) => unknown): Holder {
  const fields = Object.entries(holder).map(([field, value]) => {
    if (value !== undefined && NESTED.includes(field)) return [field, mapContent(value, change)];
    return [field, value !== undefined && CONTENT.includes(field) ? change(value) : value];
  });
  return Object.fromEntries(fields);
}

/**
 * The case with the configured patterns masked. A value is masked alike wherever it stands, so an agent that passes it
 * from its input to a tool still matches the record.
 */
export function redacted(given: Case, patterns: Redaction[]): Case {
  const masking = new Masking({ ...TracingSettings.parse({}), mask: patterns }, (text) => text);
  const mask = <Value>(value: Value) => masking.value(value) as Value;
  const { name, input, expect, steps, recorded, requester, threadId, thread, key, labels } = given;
  const { result, calls, contains, excludes, judge } = expect ?? {};
  const written = JSON.parse(JSON.stringify(mask({ result, calls, contains, excludes, judge })));
  return {
    ...given,
    ...{ name: mask(name), input: mask(input), threadId: mask(threadId), key: mask(key), labels: mask(labels) },
    expect: expect && { ...expect, ...written },
    steps: steps?.map((step) => ({ ...mapContent(step, mask), ...maskedNames(step, mask) })),
    recorded: recorded && mapContent(recorded, mask),
    requester: requester && { ...requester, subject: mask(requester.subject), name: mask(requester.name) },
    thread: mask(thread),
  };
}

function maskedNames(step: object, mask: (value: unknown) => unknown): object {
  return Object.fromEntries(
    Object.entries(step).flatMap(([field, value]) =>
      field === 'by' || field === 'files' ? [[field, mask(value)]] : [],
    ),
  );
}
