import { markedForWire, toWire } from '../../../domain/base/digits.ts';
import { isRecord } from '../../../domain/base/json.ts';
import { isFileRef } from '../../../domain/files/references.ts';
import { escapeField, fillPath, invalid } from '../address.ts';
import { multipartPayload, type Payload, rawPayload, wellFormed, withBase64 } from '../bodies.ts';
import type { ToolRequest } from '../http.ts';
import { partOf } from './document.ts';
import type { Body, Operation, Parameter } from './operation.ts';
import { serialize, textOf } from './styles.ts';

/** What `allowReserved` leaves as it is. "&", "#" and "+" would end or change the value, so they are always escaped. */
const RESERVED = /%(3A|2F|3F|40|24|2C|3B|3D)/g;

/** The request for a valid input. `fixed` has the values of the parameters that the configuration sets. */
export function toRequest(
  operation: Operation,
  baseUrl: string,
  fixed: Record<string, string>,
  given: unknown,
): ToolRequest {
  const input = partOf(markedForWire(operation.input, given));
  const values = new Map(Object.entries(input));
  const written = operation.parameters.flatMap((parameter) => {
    const { name, field, json } = parameter;
    const value = field === undefined ? fixed[name] : values.get(field);
    if (value === undefined || (value === null && !json)) return [];
    return { text: serialize(name, value, parameter, encoderOf(parameter)), ...parameter };
  });
  const inPlace = (place: Parameter['place']) => written.filter((each) => each.place === place);

  const url = new URL(baseUrl);
  const [, path = '', ownQuery] = /^([^?#]*)\??([^#]*)/.exec(operation.path) ?? [];
  const filled = fillPath(path, (name) => inPlace('path').find((each) => each.name === name)?.text ?? '');
  url.pathname = url.pathname.replace(/\/+$/, '') + filled;
  url.search = [url.search, ownQuery, queryOf(inPlace('query'), operation, url)].filter(Boolean).join('&');

  const headers = Object.fromEntries(inPlace('header').map(({ name, text }) => [name, text]));
  const cookies = inPlace('cookie').flatMap(({ text }) => (text ? text.split('&') : []));
  if (cookies.length > 0) headers.cookie = cookies.join('; ');
  const { method } = operation;
  if (!operation.body || !values.has('body')) return { method, url, headers };
  const payload = encodeBody(operation, operation.body, input.body);
  return { method, url, headers: { ...payload.headers, ...headers }, body: payload.body };
}

/** An exploded object chooses its own names, which must not repeat one that the configuration has set. */
function queryOf(written: (Parameter & { text: string })[], { parameters }: Operation, base: URL): string {
  const taken = [...base.searchParams.keys(), ...parameters.flatMap(({ field, name }) => (field ? [] : name))];
  for (const { field, text } of written) {
    const name = field && [...new URLSearchParams(text).keys()].find((key) => taken.includes(key));
    if (name) throw invalid(`${field}.${name}`, 'is fixed by the configuration of this tool');
  }
  return written.flatMap(({ text }) => text || []).join('&');
}

function encoderOf({ name, field = name, place, allowReserved }: Parameter): (text: string) => string {
  return (text) => {
    if (place !== 'header') {
      const escaped = escapeField(field, text);
      return allowReserved ? escaped.replace(RESERVED, decodeURIComponent) : escaped;
    }
    if (/[^ -~]|^ | $/.test(text))
      throw invalid(field, 'goes in a header, so it must be one line of ASCII, with no space at either end');
    return text;
  };
}

function encodeBody({ input }: Operation, { format, type, encoding }: Body, value: unknown): Payload {
  const headers = { 'content-type': type };
  if (format === 'json') {
    const slotted = withBase64(input, { body: value });
    return { headers, body: slotted.fill(toWire(JSON.stringify(partOf(slotted.value).body))) };
  }
  if (format === 'text') return { headers, body: [wellFormed('body', textOf(value))] };
  if (format === 'file') {
    if (!isFileRef(value)) throw invalid('body', 'must be a file');
    return rawPayload(value, type || undefined);
  }
  const fields = Object.entries(partOf(value)).filter(([, field]) => field !== null);
  const isJson = (name: string, field: unknown) => isRecord(field) || /json/i.test(String(encoding[name]?.contentType));
  if (format === 'multipart') return multipartPayload('body', fields, isJson);
  const pairs = fields.map(([name, field]) => {
    const { style, explode } = partOf(encoding[name]);
    const json = style === undefined && explode === undefined && isJson(name, field);
    const how = { style: String(style ?? 'form'), explode: Boolean(explode ?? (style ?? 'form') === 'form'), json };
    return serialize(name, field, how, (text) => escapeField(`body.${name}`, text));
  });
  return { headers, body: [pairs.filter(Boolean).join('&')] };
}
