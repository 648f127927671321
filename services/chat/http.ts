import { RetryableError } from '../../domain/base/failure.ts';
import { parseJson } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { Refusal } from '../notifications/route.ts';
import { send } from '../tools/exchange.ts';

/** 401 is among them, so that messages go out once an operator has mended the credential. */
const PASSING = [401, 408, 409, 412, 429];

/** The error for a status outside 2xx. */
export function statusError(status: number, message: string, retryAfterMs?: number): Error {
  return status >= 500 || PASSING.includes(status)
    ? new RetryableError(message, { retryAfterMs })
    : new Refusal(message);
}

/** Begins a download from one of the platform's own hosts, so that its token goes to no other. */
export async function downloadFrom(
  url: string,
  hosts: (RegExp | string)[],
  token: string | undefined,
  signal: AbortSignal,
) {
  const { origin, hostname, protocol } = new URL(URL.canParse(url) ? url : 'about:blank');
  const isOwn = hosts.some((host) =>
    typeof host === 'string' ? new URL(host).origin === origin : protocol === 'https:' && host.test(hostname),
  );
  if (!isOwn) throw new Refusal("It is not kept on the platform's own servers.");
  const response = await send(url, { headers: token ? { authorization: `Bearer ${token}` } : {}, signal });
  if (response.ok) return response;
  await response.body?.cancel();
  throw statusError(response.status, `Its download got the status ${response.status}.`);
}

export function jsonOf(body: Uint8Array | string): unknown {
  const value = parseJson(typeof body === 'string' ? body : Buffer.from(body).toString());
  if (value === undefined) throw new Problem('bad_request', 'The body is not JSON.');
  return value;
}
