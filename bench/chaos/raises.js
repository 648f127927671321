/** Each raise of a limit builds on the last, so they take turns: `raise` gets the limit so far, and resolves with the next. */
export function raisesFrom(first) {
  let limit = Promise.resolve(first);
  return (raise) => (limit = limit.then(raise));
}
