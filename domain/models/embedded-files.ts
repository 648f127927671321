import { isRecord } from '../base/json.ts';

/** An image or a PDF in a framework's request. Without `data` it is only named, by an address or a provider's id. */
export interface Embedded {
  kind: 'image' | 'pdf';
  type: string;
  data?: string;
  /** OpenAI's newer models do not shrink an image unless its `detail` says so. */
  fullSize: boolean;
}

const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)[^,]{0,200};base64,/;
/** Where content parts are listed. Anywhere else, as in a call's arguments, a look-alike is charged as text. */
const LISTS = ['messages', 'input', 'content', 'output'];

/** The files in a request in OpenAI's or Anthropic's formats. */
export function embeddedIn(body: unknown): Embedded[] {
  const found: Embedded[] = [];
  mapEmbedded(body, (file) => void found.push(file));
  return found;
}

/** A copy in which each file's base64 is replaced by its size. */
export function withoutEmbedded<Value>(body: Value): Value {
  const named = ({ data, type }: Embedded) => data && `[${Buffer.byteLength(data, 'base64')} bytes of ${type}]`;
  return mapEmbedded(body, named) as Value;
}

function mapEmbedded(holder: unknown, replace: (file: Embedded) => string | undefined): unknown {
  if (Array.isArray(holder)) return holder.map((part) => mapEmbedded(part, replace));
  if (!isRecord(holder)) return holder;

  function inUrl(owner: unknown, key: string, kind: Embedded['kind']): unknown {
    if (!isRecord(owner)) return owner;
    const url = String(owner[key] ?? '');
    const [head, type = ''] = DATA_URL.exec(url) ?? [];
    const fullSize = kind === 'image' && owner.detail !== 'low' && owner.detail !== 'high';
    return { ...owner, [key]: replace({ kind, type, data: head && url.slice(head.length), fullSize }) ?? owner[key] };
  }

  const { type, source } = holder;
  if (type === 'image_url') return { ...holder, image_url: inUrl(holder.image_url, 'url', 'image') };
  if (type === 'input_image') return inUrl(holder, 'image_url', 'image');
  if (type === 'file') return { ...holder, file: inUrl(holder.file, 'file_data', 'pdf') };
  if (type === 'input_file') return inUrl(holder, 'file_data', 'pdf');
  if ((type === 'image' || type === 'document') && isRecord(source)) {
    const data = source.type === 'base64' ? String(source.data) : undefined;
    const file: Embedded = {
      kind: type === 'image' ? type : 'pdf',
      type: String(source.media_type),
      data,
      fullSize: false,
    };
    return { ...holder, source: { ...source, data: replace(file) ?? source.data } };
  }
  const lists = LISTS.filter((key) => Array.isArray(holder[key]) && type !== 'tool_use');
  return { ...holder, ...Object.fromEntries(lists.map((key) => [key, mapEmbedded(holder[key], replace)])) };
}
