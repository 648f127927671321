import { isRecord } from '../base/json.ts';

/** JSON for a model or a message. The bytes of an MCP content block are named, since nobody can read base64. */
export function showJson(value: unknown): string {
  const text = JSON.stringify(value);
  return /"(blob|mimeType)":/.test(text) ? JSON.stringify(value, (_key, part) => named(part)) : text;
}

/** The field that holds base64, if this is an MCP image, audio or blob. */
export function bytesField(part: Record<string, unknown>): 'data' | 'blob' | undefined {
  const isMedia = (part.type === 'image' || part.type === 'audio') && part.mimeType;
  const field = isMedia ? 'data' : 'blob';
  return (isMedia || part.uri) && typeof part[field] === 'string' ? field : undefined;
}

function named(part: unknown): unknown {
  const field = isRecord(part) && bytesField(part);
  if (!field) return part;
  if (part.file) return { ...part, [field]: undefined };
  const bytes = String(part[field]);
  const kind = part.mimeType ?? 'binary data';
  return { ...part, [field]: `[${Buffer.byteLength(bytes, 'base64')} bytes of ${kind}, which cannot be shown]` };
}

/** Node.js would skip what is not base64, and so give other bytes. */
export function isBase64(text: string): boolean {
  return !/[^\w+/=\s-]|=[^=\s]/.test(text);
}
