import fc from 'fast-check';
import { throughJson } from '../../domain/base/json.ts';
import { MissionState } from '../../domain/ledger/mission-state.ts';

const ERROR = { code: 'no', message: 'No.' };
const BY = { by: 'ana' };

/**
 * For each kind of entry, how to write one that fits the state so far, or nothing if none does. `pick(...options)`
 * is the source of chance.
 */
export const WRITERS = {
  status: ({ pick }) => ({ status: pick('running', 'waiting'), quiet: pick(true, undefined) }),
  budget: () => ({ budget: {}, ...BY }),
  ...Object.fromEntries(
    ['tool', 'turn', 'fetch'].map((kind) => [kind, ({ ref, pick }) => ({ ...ref, startedAt: pick('now', undefined) })]),
  ),
  ...Object.fromEntries(
    ['observation', 'label', 'view', 'value', 'joined', 'awaited'].map((kind) => [kind, ({ ref }) => ref]),
  ),
  fact: ({ ref, pick, seq }) => ({ ...ref, revises: pick(true, undefined), origin: pick({ seq }, undefined) }),
  spawned: ({ ref, pick }) => ({ ...ref, result: { missionId: ref.step }, detached: pick(true, undefined, undefined) }),
  grant: ({ ref }) => ({ ...ref, tool: { spec: { name: ref.name }, calls: 2 } }),
  claim: ({ ref, attempt, pick }) => ({ ...ref, attempt, granted: pick(true, undefined) }),
  failure: ({ ref, attempt, pick }) => ({
    ...{ ...ref, attempt, error: ERROR, startedAt: 'now' },
    ...pick({ retryAt: 'soon' }, { retryAt: 'now', fallback: 'other' }, { blocks: 'budget_spent', didNothing: true }),
  }),
  'wait.opened': ({ ref, seq, pick }) => ({
    ...pick(ref, {}),
    waitId: `wait ${seq}`,
    terms: { kind: pick('approval', 'blocked'), label: 'go', owners: [], onTimeout: pick('fail', 'reject') },
  }),
  'wait.decided': ({ wait, pick }) =>
    wait && {
      ...wait,
      ...BY,
      input: pick(1, undefined),
      value: { action: pick('retry', 'giveUp', 'outcome', 'assign') },
    },
  'wait.edited': ({ wait }) => wait && { ...wait, ...BY, decision: 'approve', revision: 1, input: 1 },
  'wait.refused': ({ wait }) => wait && { ...wait, ...BY, errors: [] },
  'wait.reminded': ({ wait }) => wait,
  'wait.escalated': ({ wait }) => wait && { ...wait, owners: ['role:hr'] },
  'wait.reassigned': ({ wait }) => wait && { ...wait, owners: ['user:bo'] },
  'wait.settled': ({ wait, pick }) => wait && { ...wait, status: pick('answered', 'answered', 'expired', 'withdrawn') },
  warning: () => ({ warning: {} }),
  event: () => BY,
  message: () => BY,
  callback: ({ ref }) => ({ of: ref.step }),
  child({ state, pick }) {
    const of = pick(...state.children.keys());
    return of && { of, missionId: of, status: pick('waiting', 'completed'), stopping: pick(true, undefined) };
  },
  cancel: () => BY,
  pause: () => BY,
  resume: () => BY,
  correction: ({ pick }) => ({ interrupts: pick(true, undefined) }),
  migration: ({ state, pick }) => ({ restarts: pick(state.checkpoint, undefined) }),
  diverged: ({ seq }) => ({ reusedUpTo: seq }),
  checkpoint: ({ state, seq }) => ({ number: state.checkpoint + 1, state: seq, readTo: seq - 1, ...state.carried }),
  undoing: ({ state, pick }) => ({
    ...{ number: state.checkpoint + 1, tasks: [], notUndone: [], ...state.carried },
    ...pick({ status: 'running', ...state.resumption }, { status: 'cancelled', error: ERROR }),
  }),
  ended: ({ last }) => last && { status: 'completed' },
};

export function fold(entries) {
  const state = new MissionState('m');
  for (const entry of entries) state.apply(entry);
  return state;
}

function write(moves) {
  const entries = [{ seq: 1, kind: 'started' }];
  const state = fold(entries);
  for (const [index, [kind, dice]] of moves.entries()) {
    const rolls = [...dice];
    const pick = (...options) => options[(rolls.pop() ?? 0) % options.length];
    const name = pick('a', 'b');
    const ref = { step: `${state.checkpoint}:${name}:${pick(1, 2)}`, name, fingerprint: 'f' };
    const waitId = pick(...state.openWaits)?.id;
    const seq = entries.length + 1;
    const attempt = state.step(ref.step).attempt + 1;
    const last = index === moves.length - 1;
    const body = WRITERS[kind]({ state, seq, ref, attempt, last, pick, wait: waitId && { waitId } });
    if (!body) continue;
    entries.push(throughJson({ seq, kind, at: `time ${seq}`, ...body }));
    state.apply(entries.at(-1));
  }
  return entries;
}

const move = fc.tuple(
  fc.noBias(fc.constantFrom(...Object.keys(WRITERS), 'wait.opened', 'wait.decided', 'wait.settled', 'spawned')),
  fc.array(fc.nat(11), { minLength: 6, maxLength: 6 }),
);

/** Ledgers with entries of every kind, in more orders than workers and commands can produce. */
export const ledgers = fc.array(move, { minLength: 20, maxLength: 120, size: 'max' }).map(write);
