import { z } from 'zod';
import { durationMs } from '../../domain/base/duration.ts';
import { isRecord } from '../../domain/base/json.ts';
import { JsonSchema } from '../../domain/base/schema.ts';
import { Slug } from '../../domain/base/text.ts';
import { hasFileField } from '../../domain/files/arguments.ts';
import { WithFiles } from '../../domain/files/schema.ts';
import { Timeout, ToolRules } from '../../domain/tools/tool.ts';
import { TimeSpan } from '../../domain/waits/calendar.ts';
import { fieldsOf } from '../../services/tools/address.ts';

/** Accepts YAML's unquoted `8080` and `true` as text. A fraction must be quoted, since `1.10` would become 1.1. */
export const Text = z.union([z.string(), z.int(), z.boolean()], 'must be text').transform(String);

const Address = z
  .string()
  .trim()
  .refine((url) => /^https?:\/\/[^/\\?#]/i.test(url) && URL.canParse(url), 'must be an http or https address');
const Url = Address.refine((url) => !/^\w+:\/\/[^/?#]*\{/.test(url), 'may have a {field} only in its path and query');
export const BaseUrl = Address.refine((url) => !url.includes('{'), 'may not have a {field}');

const USER_INFO = /^\w+:\/\/[^/?#]*@/;
const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header name');

const Headers = z.record(
  HeaderName,
  Text.pipe(
    z
      .string()
      .trim()
      .regex(/^[\t -~]*$/, 'must be one line of ASCII'),
  ),
);

/** The largest response. More costs a worker that much memory per call in flight; less rejects valid results. */
const MaxResponseBytes = z.int().min(1).max(32_000_000).default(16_000_000);

/** Makes a file of the response even if it is text or JSON. A binary one always is. */
const SaveAsFile = z.boolean().optional();

const Tokens = z.object({
  oauth: z
    .strictObject({
      tokenUrl: Address.refine((url) => !USER_INFO.test(url), 'may not hold a user or a password'),
      clientId: Text,
      clientSecret: Text,
      /** Where the client's id and secret go: in a header, which every server must accept, or in the form. */
      clientAuth: z.enum(['basic', 'post']).default('basic'),
      scope: z.union([z.string(), z.array(z.string()).transform((scopes) => scopes.join(' '))]).optional(),
      audience: z.string().optional(),
      resource: z.string().optional(),
    })
    .optional(),
  signedToken: z
    .strictObject({
      audience: z.string().min(1),
      header: HeaderName.default('authorization'),
      /** Shorter fails on a receiver whose clock is ahead; longer leaves a leaked token usable for longer. */
      lifetime: durationMs('5m', '10s', '1h'),
    })
    .optional(),
});
export type Tokens = z.infer<typeof Tokens>;

/** One credential would silently replace another in the same header. */
function checkTokens(settings: Tokens & { url?: string; headers?: object }, context: z.RefinementCtx): void {
  const { oauth, signedToken, url = '', headers = {} } = settings;
  const taken = Object.keys(headers).map((name) => name.toLowerCase());
  if (USER_INFO.test(url)) taken.push('authorization');
  for (const [field, header] of Object.entries({ oauth: oauth && 'authorization', signedToken: signedToken?.header })) {
    if (!header) continue;
    const message = `needs the header ${header}, which another setting fills`;
    if (taken.includes(header.toLowerCase())) context.addIssue({ code: 'custom', path: [field], message });
    taken.push(header.toLowerCase());
  }
}

const HttpTool = z
  .strictObject({
    description: z.string().min(1),
    input: WithFiles.pipe(JsonSchema).default({ type: 'object' }),
    http: z
      .strictObject({
        url: Url,
        method: z
          .string()
          .toUpperCase()
          .pipe(z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']))
          .default('POST'),
        headers: Headers.default({}),
        timeout: Timeout.optional(),
        /** How the input goes if it takes files. Default: as a form. `raw` sends one file as the body, and the rest as a query. */
        sendFiles: z.enum(['multipart', 'base64', 'raw']).optional(),
        saveAsFile: SaveAsFile,
        maxResponseBytes: MaxResponseBytes,
        ...Tokens.shape,
      })
      .superRefine(checkTokens),
    ...ToolRules.shape,
  })
  .superRefine(({ input, http }, context) => {
    const { properties } = input;
    if ((http.method === 'GET' || http.method === 'DELETE') && hasFileField(input)) {
      context.addIssue({ code: 'custom', path: ['http', 'method'], message: 'sends no body, and input takes a file' });
    }
    for (const field of fieldsOf(http.url)) {
      if (isRecord(properties) && Object.hasOwn(properties, field)) continue;
      context.addIssue({ code: 'custom', path: ['http', 'url'], message: `{${field}} is not a property of input` });
    }
  });
export type HttpTool = z.infer<typeof HttpTool>;

const OfferedTool = z.strictObject({ name: Slug.optional(), description: z.string().optional(), ...ToolRules.shape });

/** Keeps only the fields that were written, so that no default overrides the server's rule. `null` resets a field. */
function overrideOf<Tool extends z.ZodObject>(tool: Tool) {
  return z.record(z.string(), z.unknown()).transform((written, context) => {
    const parsed = tool.safeParse(Object.fromEntries(Object.entries(written).filter(([, value]) => value !== null)));
    for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
    const fields: Record<string, unknown> = parsed.data ?? {};
    return Object.fromEntries(Object.keys(written).map((key) => [key, fields[key]])) as Partial<z.infer<Tool>>;
  });
}

const McpOverride = overrideOf(
  OfferedTool.extend({
    /** The arguments that take base64, where the server's schema does not say so. Each then takes a file too. */
    fileArguments: z.array(z.string()).optional(),
  }),
);
const OperationOverride = overrideOf(OfferedTool.extend({ saveAsFile: SaveAsFile }));

const TRANSPORT_FIELDS = { url: ['headers', 'oauth', 'signedToken'], command: ['args', 'env', 'cwd'] } as const;

const McpServer = z
  .strictObject({
    url: Url.optional(),
    headers: Headers.optional(),
    command: z.string().min(1).optional(),
    args: z.array(Text).optional(),
    env: z.record(z.string(), Text).optional(),
    cwd: z.string().optional(),
    maxResponseBytes: MaxResponseBytes,
    /** Whether a coded agent gets the base64 of an image, audio or blob beside its file. Code written before files reads it. */
    inlineFiles: z.boolean().default(true),
    /** Overrides, keyed by the server's own name for each tool. */
    tools: z.record(z.string(), McpOverride).default({}),
    ...Tokens.shape,
    ...ToolRules.shape,
  })
  .superRefine(checkTokens)
  .superRefine((server, context) => {
    if (Boolean(server.url) === Boolean(server.command)) return context.addIssue('needs either url or command');
    const unused = server.url ? 'command' : 'url';
    for (const field of TRANSPORT_FIELDS[unused]) {
      if (server[field]) context.addIssue({ code: 'custom', path: [field], message: `goes only with ${unused}` });
    }
  });
export type McpServer = z.infer<typeof McpServer>;

const OpenApi = z
  .strictObject({
    /** The file that describes the API. */
    spec: z
      .string()
      .min(1)
      .refine((path) => !/^https?:/i.test(path), 'must be a file: download the description'),
    /** Default: the file's first server. */
    baseUrl: BaseUrl.optional(),
    headers: Headers.default({}),
    /** Values for the parameters of these names, in every operation. An agent neither sees nor sets them. */
    parameters: z.record(z.string(), Text).default({}),
    maxResponseBytes: MaxResponseBytes,
    /** The operations that become tools, each with its overrides. Default: all of them. */
    tools: z
      .record(
        z.string(),
        z.preprocess((rules) => rules ?? {}, OperationOverride),
      )
      .optional(),
    ...Tokens.shape,
    ...ToolRules.shape,
  })
  .superRefine((api, context) => checkTokens({ ...api, url: api.baseUrl }, context));
export type OpenApi = z.infer<typeof OpenApi>;

const RemoteAgent = z
  .strictObject({
    /** The agent's address. Calls go only to its origin, whatever the card says. */
    url: BaseUrl,
    /** Default: `.well-known/agent-card.json` under `url`. */
    card: BaseUrl.optional(),
    headers: Headers.default({}),
    /** Default: the card's, with its skills. */
    description: z.string().min(1).optional(),
    /** How long a task may take. After that the call fails with `expired`, and the task is cancelled. */
    deadline: TimeSpan.default('7d'),
    /** The longest pause between two looks at a task. Less loads the remote agent; more delays its result. */
    poll: durationMs('30s', '100ms', '1h'),
    maxResponseBytes: MaxResponseBytes,
    ...Tokens.shape,
    ...ToolRules.shape,
  })
  .superRefine(checkTokens);
export type RemoteAgent = z.infer<typeof RemoteAgent>;

export const RemoteAgents = z.record(Slug, RemoteAgent);
export const OpenApis = z.record(Slug, OpenApi);
export const HttpTools = z.record(Slug, HttpTool);
export const McpServers = z.record(Slug, McpServer);
