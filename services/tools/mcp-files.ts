import { isRecord } from '../../domain/base/json.ts';
import type { JsonSchema } from '../../domain/base/schema.ts';
import { mapFileArguments, orFile, withFileArguments } from '../../domain/files/arguments.ts';
import type { FileRef, MissionFiles } from '../../domain/files/file.ts';
import { bytesField, isBase64 } from '../../domain/tools/binary.ts';
import { invalid } from './address.ts';
import type { Redact } from './credentials.ts';
import { unusable } from './exchange.ts';
import { nameInAddress, storeReturned } from './result-files.ts';

/** MCP has no streaming, so a call's files are in memory, several times over. */
const MAX_ARGUMENT_BYTES = 16 * 2 ** 20;

/** Lets a tool's base64 arguments take files: those that its schema marks, and those `named`. */
export function inputWithFiles(input: JsonSchema, named: string[]): JsonSchema {
  const marked = withFileArguments(input);
  if (named.length === 0 || !isRecord(marked.properties)) return marked;
  const fields = Object.entries(marked.properties).map(([name, field]) => {
    if (!named.includes(name) || !isRecord(field)) return [name, field];
    return [name, isRecord(field.items) ? { ...field, items: orFile(field.items) } : orFile(field)];
  });
  return { ...marked, properties: Object.fromEntries(fields) };
}

/** The arguments with base64 in place of each file. */
export async function encodeFiles(schema: JsonSchema, input: Record<string, unknown>, files: MissionFiles) {
  const wanted: FileRef[] = [];
  mapFileArguments(schema, input, (file) => wanted.push(file));
  const size = wanted.reduce((sum, file) => sum + file.size, 0);
  if (size > MAX_ARGUMENT_BYTES) {
    throw invalid('files', `come to ${size} bytes, and an MCP call takes at most ${MAX_ARGUMENT_BYTES}`);
  }
  const encoded = new Map<string, string>();
  for (const file of wanted) encoded.set(file.$file, (await files.read(file)).toString('base64'));
  return mapFileArguments(schema, input, ({ $file }) => encoded.get($file)) as typeof input;
}

/** The result with a `file` for each image, audio and blob, wherever a server has put it. Only `inline` keeps the base64. */
export async function storeFiles(result: unknown, files: MissionFiles, redact: Redact, inline: boolean) {
  const stored = new Map<string, FileRef>();

  async function store(data: string, { uri, mimeType }: Record<string, unknown>): Promise<FileRef> {
    if (!isBase64(data)) throw unusable('holds a file whose data is not base64');
    const content = Buffer.from(data, 'base64');
    const [name, type] = [nameInAddress(String(uri ?? '')), String(mimeType ?? '')];
    return storeReturned(files, redact, { name, type, content, head: content.subarray(0, 1024) });
  }

  async function visit(part: unknown): Promise<unknown> {
    if (typeof part !== 'object' || part === null) return part;
    const field = isRecord(part) && bytesField(part);
    if (field) {
      const { [field]: data, ...block } = part;
      const file = stored.get(String(data)) ?? (await store(String(data), block));
      stored.set(String(data), file);
      return { ...(inline ? part : block), file };
    }
    const members: [string, unknown][] = [];
    for (const [key, member] of Object.entries(part)) members.push([key, await visit(member)]);
    return Array.isArray(part) ? members.map(([, member]) => member) : Object.fromEntries(members);
  }

  return /"(blob|mimeType)":/.test(JSON.stringify(result)) ? visit(result) : result;
}
