import { AgentError, RetryableError, ToolError } from '../../domain/base/failure.ts';
import { HostOutcome } from '../../domain/hosts/protocol.ts';
import { checked } from '../runner/primitives.ts';

/** The result of some code in a host. Its error is thrown as code in this process would throw it, with the host's stack. */
export function resultOf(reply: unknown): unknown {
  const { result, error } = checked("The host's reply", HostOutcome, reply);
  if (!error) return result;
  const { kind, code, message, stack, retryAfterMs } = error;
  let thrown: Error = new AgentError(message, { code });
  if (kind === 'refused') thrown = new ToolError(message, { code });
  if (kind === 'retryable') thrown = new RetryableError(message, { retryAfterMs });
  thrown.stack = stack;
  throw thrown;
}
