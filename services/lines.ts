import type { Readable } from 'node:stream';

/** Calls `onLine` for each line that is not blank. A line of over `maxBytes` destroys the stream, and calls `onTooLong`. */
export function readLines(from: Readable, maxBytes: number, onLine: (line: string) => void, onTooLong: () => void) {
  let pieces: Buffer[] = [];
  let size = 0;
  const flush = () => {
    const line = Buffer.concat(pieces).toString().trimEnd();
    [pieces, size] = [[], 0];
    if (line) onLine(line);
  };
  from.on('end', flush).on('data', (chunk: Buffer) => {
    for (let rest = chunk; rest.length > 0; ) {
      const end = rest.indexOf('\n');
      const piece = end < 0 ? rest : rest.subarray(0, end);
      pieces.push(piece);
      size += piece.length;
      if (size > maxBytes) {
        pieces = [];
        from.destroy();
        return onTooLong();
      }
      if (end < 0) return;
      flush();
      rest = rest.subarray(end + 1);
    }
  });
}
