export const TIMED_OUT = Symbol('timed out');

/** Stops waiting after `ms`, or as soon as `signal` fires. The work itself goes on. */
export async function within<Result>(
  ms: number,
  work: Promise<Result>,
  signal?: AbortSignal,
): Promise<Result | typeof TIMED_OUT> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<typeof TIMED_OUT>((resolve) => {
    timer = setTimeout(resolve, signal?.aborted ? 0 : ms, TIMED_OUT);
    signal?.addEventListener('abort', () => resolve(TIMED_OUT));
  });
  try {
    return await Promise.race([work, timeout]);
  } finally {
    clearTimeout(timer);
  }
}
