/** As much of a context as the planner uses, with its facts in an array. */
export function factContext(more = {}) {
  const facts = [];
  const commit = async (name, result, { from = [] } = {}) => void facts.push({ name, result, from });
  return { facts, commit, ledger: { read: async () => [...facts] }, ...more };
}

export async function runToEnd(program, ctx, input) {
  let progress = { state: program.init(input) };
  while ('state' in progress) progress = await program.step(ctx, progress.state, input);
  return progress.result;
}
