export const TIMED_OUT = Symbol('timed out');

/** Stops waiting after `ms`, or when `signal` fires. It does not cancel the work. */
export function withTimeout<Result>(
  ms: number,
  work: Promise<Result>,
  signal?: AbortSignal,
): Promise<Result | typeof TIMED_OUT> {
  return new Promise((resolve, reject) => {
    const giveUp = () => settle(resolve, TIMED_OUT);
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : ms);
    function settle<Value>(how: (value: Value) => void, value: NoInfer<Value>) {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
      how(value);
    }
    signal?.addEventListener('abort', giveUp);
    work.then(
      (result) => settle(resolve, result),
      (error) => settle(reject, error),
    );
  });
}
