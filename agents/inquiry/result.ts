import { z } from 'zod';

export const Citation = z.object({
  documentId: z.string(),
  title: z.string(),
  /** Word for word in the document's text, markup included. */
  quote: z.string(),
  url: z.string().optional(),
  headings: z.array(z.string()).optional(),
  /** Where the quote begins in the document's text. */
  start: z.number().optional(),
});
export type Citation = z.infer<typeof Citation>;

export const InquiryResult = z.object({
  answer: z.string(),
  answered: z.boolean(),
  mode: z.enum(['model', 'extractive']),
  citations: z.array(Citation),
  /** What was asked and not found. */
  gaps: z.array(z.string()),
});
export type InquiryResult = z.infer<typeof InquiryResult>;
