import type { FileRef } from '../domain/files/file.ts';
import { type Http, type PageOptions, path } from './http.ts';

export interface FileUpload {
  name: string;
  /** A media type. By default the Blob's, or `application/octet-stream`. */
  type?: string;
  /** A Blob, such as that of `fs.openAsBlob`, is streamed. */
  content: string | Uint8Array | Blob;
}

type Abortable = { signal?: AbortSignal };

export function filesClient(http: Http) {
  const get = (file: FileRef | string, { signal }: Abortable = {}) =>
    http.send('GET', path`/v1/files/${typeof file === 'string' ? file : file.$file}`, { signal });
  return {
    /** Returns the reference, to put in an input, a message or an answer. A file that nothing names expires. */
    put({ name, type, content }: FileUpload, { signal }: Abortable = {}) {
      const bytes = typeof content === 'string' ? new TextEncoder().encode(content) : content;
      const contentType = type ?? ((bytes instanceof Blob && bytes.type) || 'application/octet-stream');
      return http.json<FileRef>('POST', '/v1/files', { query: { name }, file: { bytes, contentType }, signal });
    },
    /** Takes a reference or an id. Stream the response's `body`, or read it whole. */
    get,
    /** The files that a mission names, newest first. */
    list: (missionId: string, page: PageOptions = {}) =>
      http.list<FileRef>(path`/v1/missions/${missionId}/files`, page),
  };
}
