import { MIMEType } from 'whatwg-mimetype';

export const UNKNOWN_TYPE = 'application/octet-stream';

/** What a browser might run, or load into a page as a script or a style. */
const ACTIVE = /^multipart\/|[/+](xml|xsl|html|css|wasm)$|script/;

/** A media type as it is stored: in lower case, with no parameter but a `charset` other than UTF-8. Undefined if it is none. */
export function storedType(given: string): string | undefined {
  try {
    const { essence, parameters } = new MIMEType(given);
    const charset = parameters.get('charset')?.toLowerCase() ?? 'utf-8';
    const type = charset === 'utf-8' || !/^[\w.:-]+$/.test(charset) ? essence : `${essence}; charset=${charset}`;
    return type.length <= 255 ? type : undefined;
  } catch {
    return undefined;
  }
}

/** A stored type without its `charset`. */
export function essenceOf(type: string): string {
  return type.replace(/;.*/, '');
}

/** The `Content-Type` of a download. */
export function servedType(type: string): string {
  return ACTIVE.test(essenceOf(type)) ? UNKNOWN_TYPE : type;
}
