import { z } from 'zod';
import { Principal } from './identity.ts';

const Line = (max: number) =>
  z
    .string()
    .min(1)
    .max(max)
    .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must be printable text');

export const DocumentId = Line(500)
  .refine(
    (id) => id.split('/').every((part) => !['', '.', '..'].includes(part)),
    'must be a relative path such as policies/leave.md',
  )
  .refine((id) => id !== 'search', 'is the name of the search route');

export const DocumentFormat = z.enum(['markdown', 'text']);
export type DocumentFormat = z.infer<typeof DocumentFormat>;

export const MAX_TITLE = 300;

/** What an upload may say about its file. */
export const DocumentDetails = z.object({
  /** Default: the front matter's, else the opening heading, else the file's name. */
  title: Line(MAX_TITLE).optional(),
  url: Line(2000)
    .pipe(z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }))
    .optional(),
  /** Empty for everyone in the tenant. Left out, a replaced document keeps its readers, so that none opens by accident. */
  readers: z.array(Principal).max(200).optional(),
});
export type DocumentDetails = z.infer<typeof DocumentDetails>;

export interface Upload extends DocumentDetails {
  id: string;
  bytes: Uint8Array;
  contentType?: string;
}

export const DocumentSummary = z
  .object({
    id: z.string(),
    title: z.string(),
    url: z.string().optional(),
    readers: z.array(z.string()),
    format: DocumentFormat,
    passages: z.number(),
    updatedAt: z.string(),
  })
  .meta({ id: 'DocumentSummary' });
export type DocumentSummary = z.infer<typeof DocumentSummary>;

/** `text` is the file as it was written, markup and line ends included. Offsets count its UTF-16 units. */
export const Document = DocumentSummary.extend({ text: z.string() }).meta({ id: 'Document' });
export type Document = z.infer<typeof Document>;

export const MAX_QUERY = 2000;

export const SearchQuery = z.object({
  query: z.string().trim().min(1).max(MAX_QUERY).describe('Words to look for. A passage need not hold them all.'),
  limit: z.number().int().min(1).max(100).default(10).describe('The most passages to return.'),
  perDocument: z.number().int().min(1).max(100).default(1).describe('The most passages from any one document.'),
});
export type SearchQuery = z.infer<typeof SearchQuery>;

/** A passage that a search found. A company's own search need give only the first four fields. */
export const SearchHit = z
  .object({
    documentId: z.string(),
    title: z.string(),
    text: z.string(),
    score: z.number(),
    url: z.string().optional(),
    format: DocumentFormat.optional(),
    headings: z.array(z.string()).optional().describe('The headings above the passage, outermost first.'),
    start: z.number().optional().describe("Where `text` begins in the document's text."),
    matches: z
      .array(z.object({ word: z.string(), weight: z.number() }))
      .optional()
      .describe("The query's words that were found. A rarer word weighs more."),
  })
  .meta({ id: 'SearchHit' });
export type SearchHit = z.infer<typeof SearchHit>;

export const SearchResult = z.object({ items: z.array(SearchHit) });
export type SearchResult = z.infer<typeof SearchResult>;

export const ReadQuery = z.object({
  documentId: DocumentId,
  start: z.number().int().min(0).default(0).describe("Where to begin: a passage's start, or a reply's nextStart."),
  length: z.number().int().min(2).max(100_000).default(20_000).describe('The most characters to return.'),
});
export type ReadQuery = z.infer<typeof ReadQuery>;

export const Excerpt = z.object({
  documentId: z.string(),
  title: z.string(),
  url: z.string().optional(),
  text: z.string(),
  start: z.number(),
  /** Null at the end of the document. */
  nextStart: z.number().nullable(),
});
export type Excerpt = z.infer<typeof Excerpt>;

/** Text as it is matched: without accents, ligatures, soft hyphens or the commas in "1,200". */
export function searchable(text: string): string {
  return text.normalize('NFKD').replace(/[\u0300-\u036f]|\u00ad|(?<=\d),(?=\d{3}\b)/g, '');
}
