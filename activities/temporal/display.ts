import { fingerprint } from '../../domain/base/json.ts';
import { clip, storable } from '../../domain/base/text.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import type { Display } from '../../domain/workflow.ts';
import type { Snapshot } from '../cache/replica.ts';

const MAX_WAITS = 10;
/** Temporal refuses an attribute over 2 KB, and its SQL stores refuse a keyword over 255 characters. */
const MAX_LIST_BYTES = 1900;
const MAX_KEYWORD = 250;

/** The result enters Temporal's history, so it has each wait's label and owners but never its reason. */
export function displayOf({ started, manifest, status, state }: Snapshot, indexed: boolean): Display {
  const waits = state.openWaits;
  const lines = waits.slice(0, MAX_WAITS).map((wait) => `- ${describe(wait)}`);
  if (waits.length > MAX_WAITS) lines.push(`- and ${waits.length - MAX_WAITS} more waits`);
  if (status !== 'running' && state.children.size > 0) lines.push('- Its children: see Relationships');
  const details = [`${code(manifest.name)}, version ${code(manifest.version)}, is **${status}**.\n`, ...lines].join(
    '\n',
  );

  const attributes = {
    GodwitTenant: keyword(started.requester.tenant),
    GodwitAgent: manifest.name,
    GodwitStatus: status,
    GodwitThread: keyword(started.threadId),
    GodwitLabels: keywords(Object.entries(started.labels).map(([key, value]) => `${key}:${value}`)),
    GodwitAwaiting: keywords(waits.flatMap(({ owners }) => owners)),
  };
  const shown = { details, attributes: indexed ? attributes : undefined };
  return { ...shown, digest: fingerprint(shown).slice(0, 8) };
}

function describe({ kind, label, owners, deadline }: Wait): string {
  const who = owners.length > 0 ? ` awaits ${owners.slice(0, MAX_WAITS).map(code).join(' or ')}` : '';
  return `${code(label)} (${kind})${who}${deadline ? `, until ${deadline}` : ''}`;
}

/** Names are users' text, and must not be read as Markdown. */
function code(text: string): string {
  return `\`${storable(text).replaceAll('`', "'")}\``;
}

function keyword(text: string): string {
  return clip(storable(text), MAX_KEYWORD);
}

function keywords(texts: string[]): string[] {
  let bytes = 0;
  return [...new Set(texts.map(keyword))].filter((text) => {
    bytes += Buffer.byteLength(JSON.stringify(text)) + 1;
    return bytes <= MAX_LIST_BYTES;
  });
}
