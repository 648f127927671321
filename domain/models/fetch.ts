/** A request that a model SDK made through `ctx.fetch`. It holds credentials, and is never recorded. */
export interface HttpRequest {
  method: string;
  url: string;
  headers: [string, string][];
  body: string | undefined;
}

/** The recorded form of a request. Each one repeats the whole conversation, so only the newest messages are kept. */
export interface FetchInput {
  method: string;
  /** Without the host, which a deployment may change under an open mission, and without the query. */
  path: string;
  model?: string;
  /** In place of `model`, for a request to a configured model: its name there, which outlasts a migration to another. */
  configured?: string;
  latest?: unknown[];
  /** With `configured`: a hash of each field of the body, by which a divergence names the field that differed. */
  hashOf?: Record<string, string>;
  /** A hash of the body, and of the query without its credentials. */
  digest: string;
}

export interface FetchResult {
  status: number;
  contentType?: string;
  body: string;
}

/** The scheme of a request whose address and key the worker supplies. Its host is the name of a configured model. */
export const CONFIGURED = 'godwit-model:';

export function configuredUrl(name: string, path: string): string {
  return `${CONFIGURED}//${name}${path}`;
}

const CREDENTIAL = /auth|key|token|secret|password|signature|^sig$|cookie|credential/i;

/** Whether a header or a query parameter of this name is likely to hold a secret. */
export function isCredential(name: string): boolean {
  return CREDENTIAL.test(name);
}
