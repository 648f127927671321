import { isRecord } from '../base/json.ts';
import { type FileRef, MAX_FILES } from '../files/file.ts';
import { refsIn } from '../files/references.ts';
import type { DraftOf } from '../ledger/entry.ts';
import { outcomeText } from '../threads/thread.ts';

export interface Source {
  title: string;
  quote: string;
  documentId?: string;
  /** Only ever http or https. */
  url?: string;
}

/** How a mission ended, as any client shows it. */
export interface Ending {
  status: DraftOf<'ended'>['status'];
  text: string;
  sources: Source[];
  files: FileRef[];
}

const MAX_SOURCES = 100;

export function endingOf(ended: Omit<DraftOf<'ended'>, 'kind'>): Ending {
  const { status, result } = ended;
  return { status, text: outcomeText(ended), sources: sourcesOf(result), files: refsIn(result).slice(0, MAX_FILES) };
}

/** The `citations` of a result that is shaped like `inquiry`'s. */
export function sourcesOf(result: unknown): Source[] {
  const citations: unknown[] = isRecord(result) && Array.isArray(result.citations) ? result.citations : [];
  return citations.slice(0, MAX_SOURCES).flatMap((citation) => {
    const { title, quote, documentId, url } = isRecord(citation) ? citation : ({} as Record<string, unknown>);
    if (typeof title !== 'string' || typeof quote !== 'string') return [];
    return {
      title,
      quote,
      ...(typeof documentId === 'string' && { documentId }),
      ...(typeof url === 'string' && /^https?:\/\//i.test(url) && URL.canParse(url) && { url }),
    };
  });
}
