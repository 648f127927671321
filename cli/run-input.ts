import type { Client } from '../client/index.ts';
import type { JsonSchema } from '../domain/base/schema.ts';
import { fileFields, takesFiles } from '../runtime/files.ts';
import { upload, uploadAll } from './transfer.ts';

/** What the command line says of a mission's input. Each of `files` is `PATH` or `FIELD=PATH`. */
export interface GivenInput {
  json?: unknown;
  text?: string;
  files: string[];
}

/** Puts text and files where the agent's schema wants them. The files are uploaded once each has its place. */
export async function toInput(client: Client, name: string, version: string | undefined, given: GivenInput) {
  const { json, text, files } = given;
  if (text === undefined && files.length === 0) return json;
  const { items } = await client.agents.list();
  const schema = items.find(
    (agent) => agent.name === name && (version ? agent.version === version : agent.current),
  )?.inputSchema;
  // Without a schema the agent is unknown or forbidden. Submit anyway, since the API's error is clearer.
  if (!schema) return text ?? json;
  if (files.length === 0) return schema.type === 'string' ? text : withText(name, schema, text, []);
  if (takesFiles(schema) && json === undefined && text === undefined) {
    const uploaded = await uploadAll(client, files);
    return takesFiles(schema) === 'one' && files.length === 1 ? uploaded[0] : uploaded;
  }

  const places = placeFiles(name, schema, files);
  const fields = places.map(({ field }) => field);
  const input = text === undefined ? (json ?? {}) : withText(name, schema, text, fields);
  if (typeof input !== 'object' || Array.isArray(input)) throw new Error('With --file, the input must be an object.');
  const taken = fields.find((field) => Object.hasOwn(input, field));
  if (taken) throw new Error(`${taken} is given both in the input and by --file.`);
  for (const { field, many, paths } of places) {
    Object.assign(input, { [field]: await (many ? uploadAll(client, paths) : upload(client, paths[0] ?? '')) });
  }
  return input;
}

function withText(name: string, schema: JsonSchema, text: string | undefined, filled: string[]): object {
  const [field, ...others] = ((schema.required ?? []) as string[]).filter((each) => !filled.includes(each));
  if (field !== undefined && others.length === 0) return { [field]: text };
  throw new Error(
    `${name} does not take plain text. Give its input as JSON, to this schema: ${JSON.stringify(schema)}`,
  );
}

function placeFiles(name: string, schema: JsonSchema, files: string[]) {
  const places = fileFields(schema).map((place) => ({ ...place, paths: [] as string[] }));
  if (places.length === 0) throw new Error(`${name} takes no files.`);
  for (const file of files) {
    const named = places.find(({ field }) => file.startsWith(`${field}=`));
    const place = named ?? (places.length === 1 ? places[0] : undefined);
    if (!place) {
      throw new Error(`Say where ${file} goes, as --file FIELD=PATH: ${places.map(({ field }) => field).join(', ')}.`);
    }
    const count = place.paths.push(named ? file.slice(named.field.length + 1) : file);
    if (count > 1 && !place.many) throw new Error(`${place.field} takes one file.`);
  }
  return places.filter(({ paths }) => paths.length > 0);
}
