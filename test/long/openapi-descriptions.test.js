import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { validatorOf } from '../support/openapi.js';
import { sharedData } from '../support/shared-data.js';
import { loadTools, serveFor } from '../tools/support.js';

const FORMATS = {
  'date-time': '2030-01-31T17:00:00Z',
  date: '2030-01-31',
  uri: 'https://fictional.example/a?b=c&d',
  email: 'ann@fictional.example',
};
const MAX_DEPTH = 4;
const CONTENT = 'Fictional bytes';
const FILE = { $file: 'fictional', name: 'a.bin', type: 'application/octet-stream', size: CONTENT.length };
const files = { stream: async () => [Buffer.from(CONTENT)] };
const withContent = (value) => JSON.parse(JSON.stringify(value, (_key, part) => (part?.$file ? CONTENT : part)));

/** A value for a tool's schema, with its optional fields filled down to `MAX_DEPTH`. */
function sample(written, root, depth = 0) {
  const schema = merged(written, root);
  if (schema.properties?.$file) return FILE;
  const type = [schema.type ?? (schema.properties ? 'object' : 'string')].flat()[0];
  if (schema.enum || 'const' in schema) return schema.const ?? schema.enum[0];
  if (type === 'array')
    return Array(Math.min(Math.max(schema.minItems ?? 0, 2), schema.maxItems ?? 9)).fill(
      sample(schema.items ?? {}, root, depth),
    );
  if (type === 'object') {
    const fields = Object.entries(schema.properties ?? {}).filter(
      ([name]) => depth < MAX_DEPTH || schema.required?.includes(name),
    );
    return Object.fromEntries(fields.map(([name, field]) => [name, sample(field, root, depth + 1)]));
  }
  if (type === 'boolean') return true;
  if (type !== 'string') return schema.minimum ?? 1;
  const fits = ({ length }) => length >= (schema.minLength ?? 1) && length <= (schema.maxLength ?? Infinity);
  if (schema.pattern)
    return fc
      .sample(fc.stringMatching(new RegExp(schema.pattern), { size: 'medium' }), { seed: 1, numRuns: 300 })
      .find(fits);
  return FORMATS[schema.format] ?? 'é &=/?'.padEnd(schema.minLength ?? 0, 'x').slice(0, schema.maxLength);
}

function merged({ $ref, allOf = [], anyOf, oneOf, ...own }, root) {
  const parts = [$ref && root.$defs[$ref.split('/').at(-1)], ...allOf, (anyOf ?? oneOf)?.[0]].filter(Boolean);
  const all = [...parts.map((part) => merged(part, root)), own];
  const properties = all.some((part) => part.properties) && Object.assign({}, ...all.map((part) => part.properties));
  return {
    ...Object.assign({}, ...all),
    ...(properties && { properties }),
    required: all.flatMap((part) => part.required ?? []),
  };
}

/** Reads a request as a server would, and checks it against the file itself, with none of Godwit's code. */
function checkerOf(document) {
  const errorsOf = validatorOf(document);
  const follow = (part) =>
    part?.$ref
      ? part.$ref
          .split('/')
          .slice(1)
          .reduce((holder, key) => holder[key], document)
      : part;
  function decode(texts, written) {
    const { type, items, $ref } = written;
    if ($ref) return decode(texts, follow(written));
    if (type === 'array') return texts.map((text) => decode([text], items));
    return [type ?? 'string'].flat()[0] === 'string' ? texts[0] : JSON.parse(texts[0]);
  }

  return async ({ path, method }, request, input) => {
    const item = document.paths[path];
    const operation = item[method];
    const url = new URL(request.url, 'http://127.0.0.1');
    const match = new RegExp(`^${path.replace(/\{[^}]+\}/g, '([^/]+)')}$`).exec(url.pathname);
    expect([request.method, Boolean(match)]).toEqual([method.toUpperCase(), true]);
    const inPath = Array.from(path.matchAll(/\{([^}]+)\}/g), ([, name]) => name);

    for (const { name, in: place, schema, required, explode } of [item.parameters ?? [], operation.parameters ?? []]
      .flat()
      .map(follow)) {
      if (place === 'header') {
        if (required && (name !== 'Content-Type' || request.body))
          expect(errorsOf(schema, request.headers[name.toLowerCase()])).toEqual([]);
      } else if (place === 'query' || inPath.includes(name)) {
        const texts =
          place === 'query' ? url.searchParams.getAll(name) : [decodeURIComponent(match[inPath.indexOf(name) + 1])];
        const value = decode(explode === false ? texts[0].split(',') : texts, schema);
        expect([value, errorsOf(schema, value)], name).toEqual([
          input[name] ?? input[name.replace(/[^\w.-]/g, '_')],
          [],
        ]);
      }
    }
    const content = follow(operation.requestBody)?.content;
    if (!content || method === 'get') return expect(request.body).toBe('');
    const type = request.headers['content-type'].split(';')[0];
    const schema = content[type].schema ?? {};
    let body = type.endsWith('json') ? JSON.parse(request.body) : request.body;
    if (type.includes('form')) {
      const form = await new Response(body, request).formData();
      body = {};
      for (const name of form.keys()) {
        const texts = await Promise.all(form.getAll(name).map((part) => part.text?.() ?? part));
        body[name] = decode(texts, follow(schema).properties[name]);
      }
    }
    expect([body, errorsOf(schema, body)]).toEqual([withContent(input.body), []]);
  };
}

test.for([
  ['openapi-langfuse', 'openapi.yml'],
  ['openapi-whatsapp', 'business-messaging-api_v23.0.yaml'],
])('each operation of %s is a tool, whose request is valid by that file', async ([name, file], context) => {
  context.skip(!sharedData(name), `needs shared/data/${name}`);
  const spec = join(sharedData(name), file);
  const document = parse(readFileSync(spec, 'utf8'), { maxAliasCount: 1000 });
  const operations = Object.entries(document.paths).flatMap(([path, item]) =>
    ['get', 'put', 'post', 'delete', 'patch'].filter((method) => item[method]).map((method) => ({ path, method })),
  );
  const server = await serveFor(context, (_request, response) => response.end());
  const api = { spec, baseUrl: server.url, headers: { authorization: 'Bearer fictional' } };
  const tools = Object.values(await loadTools(context, { openapi: { api } }, {}, files));
  expect(tools).toHaveLength(operations.length);

  const check = checkerOf(document);
  const failures = [];
  for (const [index, tool] of tools.entries()) {
    const input = sample(tool.spec.input, tool.spec.input);
    await tool
      .call(input)
      .then(() => check(operations[index], server.requests.at(-1), input))
      .catch((error) =>
        failures.push(`${tool.spec.name}: ${error.message} ${JSON.stringify(error.actual)?.slice(-400)}`),
      );
  }
  expect(failures).toEqual([]);
});
