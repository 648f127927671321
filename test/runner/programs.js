import fc from 'fast-check';

/** Few names, so that branches compete for the same occurrences. */
const name = fc.constantFrom('a', 'b');

/** Agent programs as trees. */
export const { program } = fc.letrec((tie) => {
  const parts = fc.array(tie('program'), { minLength: 2, maxLength: 3 });
  const leaf = fc.oneof(
    { weight: 5, arbitrary: fc.record({ op: fc.constant('invoke'), name, fails: fc.nat(4).map((n) => n === 0) }) },
    { weight: 2, arbitrary: fc.record({ op: fc.constantFrom('spawn', 'await'), name, fails: fc.boolean() }) },
    fc.record({ op: fc.constantFrom('commit', 'random', 'read', 'peek', 'throw', 'cancel'), name }),
    fc.record({ op: fc.constant('dawdle'), turns: fc.nat(9) }),
  );
  const branch = fc.record({
    op: fc.constantFrom('sequence', 'sequence', 'all', 'race', 'any', 'allSettled', 'catch', 'map'),
    parts,
  });
  return { program: fc.oneof({ maxDepth: 4, depthSize: 'large' }, leaf, { weight: 6, arbitrary: branch }) };
});

/** Each call's input holds all that the agent has seen, so any change of order changes a fingerprint. */
export async function interpret(ctx, root, { url } = {}) {
  const seen = [];
  const handles = [];

  async function evaluate(node, path) {
    const value = await step(node, path);
    seen.push(path);
    return value;
  }

  async function step({ op, name, fails, turns, parts }, path) {
    const branches = () => parts.map((part, index) => evaluate(part, `${path}.${index}`));
    switch (op) {
      case 'invoke':
        handles.push(ctx.invoke(name, { url, body: { path, fails, seen: seen.join() } }));
        return handles.at(-1);
      case 'spawn':
        handles.push(ctx.spawn(`child-${name}`, { body: { path, fails, seen: seen.join() } }));
        return handles.at(-1);
      case 'await':
        handles.push(ctx.await({ kind: 'time', label: name, until: '1ms', data: { path, seen: seen.join() } }));
        return handles.at(-1);
      case 'cancel':
        return handles.at(-1)?.cancel();
      case 'map':
        return ctx.map(parts, (part, index) => evaluate(part, `${path}.${index}`), { concurrency: 2 });
      case 'commit':
        return ctx.commit(name, seen.length);
      case 'random':
        return ctx.random();
      case 'read':
        return (await ctx.ledger.read()).length;
      case 'peek':
        return handles.map((handle) => handle.outcome ?? handle.state);
      case 'throw':
        throw new Error(path);
      case 'dawdle':
        for (let turn = 0; turn < turns; turn++) await null;
        return turns;
      case 'sequence': {
        const values = [];
        for (const [index, part] of parts.entries()) values.push(await evaluate(part, `${path}.${index}`));
        return values;
      }
      case 'catch':
        return evaluate(parts[0], `${path}.0`).catch(() => evaluate(parts[1], `${path}.1`));
      case 'allSettled':
        return (await Promise.allSettled(branches())).map(({ status, value }) => value ?? status);
      default:
        return Promise[op](branches());
    }
  }

  return { value: await evaluate(root, '0').catch((error) => error.message), seen: [...seen] };
}
