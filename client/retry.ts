export const MIN_RETRY_WAIT_MS = 500;

/** Waiting helps with these. It does not make a wrong key right. */
export function isOverLimit({ status, code }: { status: number; code: string }): boolean {
  return status === 429 && code !== 'too_many_failures';
}

/** Godwit sends seconds. A proxy in front of it may send a date. */
export function retryAfterMs({ headers }: Response): number | undefined {
  const text = headers.get('retry-after') ?? '';
  const ms = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** Up to a quarter longer than asked, so that those who were refused together do not come back together. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(end, ms * (1 + Math.random() / 4));
    signal?.addEventListener('abort', end);
    function end() {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      if (signal?.aborted) reject(signal.reason);
      else resolve();
    }
  });
}
