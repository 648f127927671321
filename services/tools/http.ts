import { markedForWire, toWire } from '../../domain/base/digits.ts';
import { ToolError } from '../../domain/base/failure.ts';
import { isRecord } from '../../domain/base/json.ts';
import type { JsonSchema } from '../../domain/base/schema.ts';
import { hasFileField } from '../../domain/files/arguments.ts';
import type { FileRef } from '../../domain/files/file.ts';
import { filesIn, isFileRef } from '../../domain/files/references.ts';
import type { ToolCode, ToolContext } from '../../domain/tools/tool.ts';
import { type BodyPart, toBody } from '../files/streamed-body.ts';
import type { AccessFor } from './access.ts';
import { addressWithQuery, fillAddress } from './address.ts';
import { multipartPayload, rawPayload, withBase64 } from './bodies.ts';
import { type Endpoint, withoutUserInfo } from './credentials.ts';
import { errorOf, redactError } from './exchange.ts';
import { type Reading, resultOf } from './http-results.ts';

/** What a call's input decides. Its headers give way to configured ones, and those to Godwit's own. */
export interface ToolRequest {
  method: string;
  url: URL;
  headers?: Record<string, string>;
  body?: BodyPart[];
}

export interface Receiver extends Pick<Reading, 'isFile'> {
  headers: Record<string, string>;
  accessFor: AccessFor;
  maxResponseBytes: number;
}

export interface HttpSettings extends Endpoint, Omit<Receiver, 'isFile'> {
  method: string;
  sendFiles?: 'multipart' | 'base64' | 'raw';
  saveAsFile?: boolean;
}

/** A tool under `tools:` in the configuration. */
export function httpTool(settings: HttpSettings, schema: JsonSchema): ToolCode {
  const { url, headers } = withoutUserInfo(settings);
  const { method, sendFiles = hasFileField(schema) ? 'multipart' : 'base64', saveAsFile = false } = settings;
  return requestTool({ ...settings, headers, isFile: () => saveAsFile }, (given) => {
    const input = markedForWire(schema, given);
    const fields = isRecord(input) ? input : {};
    if (method === 'GET' || method === 'DELETE') return { method, url: addressWithQuery(url, fields) };
    const entries = Object.entries(fields).filter(([, value]) => value !== null);
    if (sendFiles === 'raw') {
      const [file, other] = filesIn(fields);
      if (!file || other || !isFileRef(fields[file.field])) {
        throw new ToolError('input: must have exactly one field that is a file', { code: 'invalid_input' });
      }
      const rest = Object.fromEntries(entries.filter(([name]) => name !== file.field));
      return { method, url: addressWithQuery(url, rest), ...rawPayload(file.file as FileRef) };
    }
    if (sendFiles === 'multipart') return { method, url: fillAddress(url, fields), ...multipartPayload('', entries) };
    const { value, fill } = withBase64(schema, input);
    const body = fill(toWire(JSON.stringify(value)));
    return { method, url: fillAddress(url, fields), headers: { 'content-type': 'application/json' }, body };
  });
}

/** A tool that is one HTTP request. It never retries: the engine does, according to the class of the error. */
export function requestTool(receiver: Receiver, toRequest: (input: unknown) => ToolRequest): ToolCode {
  return {
    async run(input: unknown, context) {
      const { send, redact } = receiver.accessFor(context);
      try {
        const { method, url, headers: own, body: parts } = toRequest(input);
        const headers = headersOf([own ?? {}, receiver.headers], context);
        const { files } = context;
        const body = parts && toBody(parts, (file) => files.stream(file));
        const response = await send(url, { method, headers, body, signal: context.signal });
        if (!response.ok) throw await errorOf(response, redact);
        return await resultOf(response, {
          url,
          files,
          redact,
          maxBytes: receiver.maxResponseBytes,
          isFile: receiver.isFile,
        });
      } catch (error) {
        throw redactError(error, redact);
      }
    },
  };
}

function headersOf(layers: Record<string, string>[], context: ToolContext): Headers {
  const { idempotencyKey, missionId, requester, callbackUrl, traceparent } = context;
  const headers = new Headers({ accept: 'application/json, */*;q=0.5', 'user-agent': 'godwit' });
  for (const [name, value] of layers.flatMap(Object.entries)) headers.set(name, value);
  headers.set('idempotency-key', headerText(idempotencyKey));
  headers.set('traceparent', traceparent);
  headers.set('godwit-mission-id', missionId);
  headers.set('godwit-tenant', headerText(requester.tenant));
  headers.set('godwit-requester', headerText(requester.subject));
  headers.set('godwit-roles', requester.roles.map(headerText).join(','));
  if (callbackUrl) headers.set('godwit-callback', callbackUrl);
  return headers;
}

/** Percent-encodes only what a header cannot carry or would split on, so that a mail address stays readable. */
function headerText(text: string): string {
  return text.replace(/[^!-~]|[%,]/gu, (character) => encodeURIComponent(Buffer.from(character).toString()));
}
