import type { Entity, EntityKind, Graph, GraphOptions, ImportResult } from '../domain/directory.ts';
import type { Page } from '../domain/page.ts';
import { type Http, type PageOptions, path } from './http.ts';

export interface DirectoryImportOptions {
  /** Default `person`. */
  kind?: EntityKind;
  /** Checks and reports everything, and stores nothing. */
  dryRun?: boolean;
  /** Needed only for an encoding other than UTF-8, UTF-16 and Windows-1252. */
  charset?: string;
}

export function directoryClient(http: Http) {
  return {
    /** Stores every row of a CSV file, or none. Needs the role admin. */
    import(csv: Uint8Array | string, { charset, ...query }: DirectoryImportOptions = {}) {
      const file =
        typeof csv === 'string'
          ? { bytes: new TextEncoder().encode(csv), contentType: 'text/csv' }
          : { bytes: csv, contentType: charset ? `text/csv; charset=${charset}` : 'text/csv' };
      return http.json<ImportResult>('POST', '/v1/directory/import', { query, file });
    },

    /** Best match first. An empty query lists everything by name. */
    search(q: string, options: PageOptions & { kind?: EntityKind } = {}) {
      return http.json<Page<Entity>>('GET', '/v1/directory/search', { query: { q, ...options } });
    },

    get(id: string, query: { kind?: EntityKind } = {}) {
      return http.json<Entity>('GET', path`/v1/directory/${id}`, { query });
    },

    /** Removes an entity with its links. Needs the role admin. */
    remove(id: string, query: { kind?: EntityKind } = {}) {
      return http.json<void>('DELETE', path`/v1/directory/${id}`, { query });
    },

    graph(id: string, query: GraphOptions = {}) {
      return http.json<Graph>('GET', path`/v1/directory/${id}/graph`, { query });
    },
  };
}
