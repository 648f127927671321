/** As much of a context as the planner uses, with its facts in an array. */
export function factContext(more = {}) {
  const facts = [];
  const commit = async (name, result, { from = [] } = {}) => void facts.push({ name, result, from });
  const entries = () => facts.map((fact, seq) => ({ kind: 'fact', seq, at: new Date(0).toISOString(), ...fact }));
  const read = async ({ kind }) => (kind === 'fact' ? entries() : []);
  return { facts, commit, step: async (_name, compute) => compute(), ledger: { read }, ...more };
}

export async function runToEnd(program, ctx, input) {
  let progress = { state: program.init(input) };
  while ('state' in progress) progress = await program.step(ctx, progress.state, input);
  return progress.result;
}
