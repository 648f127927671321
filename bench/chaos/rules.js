// The checker: pure functions of the outside world's log, what the clients were told, and the ledgers.
import { isDeepStrictEqual } from 'node:util';
import { FEATURE_RULES } from './features/rules.js';
import { groupBy } from './groups.js';
import { familyOf, rootOf, TOOLS } from './plans.js';

/**
 * A worker decides to call from a reading of the ledger that may be a second old, and an entry's time is taken a little
 * before its commit. So for this long, another worker than the one that recorded a step may not know of it.
 */
const UNAWARE_MS = 2000;
/** How long after a silence a process may still be using a dead connection. */
const RECONNECT_MS = 45_000;

/** Each yields a sentence for every violation. */
export const RULES = {
  'no mission lost or stuck': missionsEnd,
  'no decision lost': decisionsHold,
  'no recorded step run again': stepsRunOnce,
  'no effect under two keys': effectsKeepTheirKey,
  'no unsafe tool called twice': unsafeCallsComeOnce,
  'no unapproved effect': effectsAreApproved,
  'no budget overrun': budgetsHold,
  'no compensation forgotten': effectsAreUndone,
  'no operator needed for an outage': outagesHeal,
  ...FEATURE_RULES,
  'no crash or internal error': nothingBreaks,
};

/** The violations of each rule, by its name. */
export function check(evidence) {
  return Object.fromEntries(Object.entries(RULES).map(([name, rule]) => [name, [...rule(evidence)]]));
}

/** An effect is known by its tool and the id in its arguments, and never by Godwit's key. */
const effectOf = ({ tool, name, input }) => `${tool ?? name} ${input.id}`;
const ofKind = (entries, kind) => entries.filter((entry) => entry.kind === kind);
const endOf = (ledger) => ledger.find(({ kind }) => kind === 'ended');

export const byEffect = (calls) => groupBy(calls, effectOf);

function* missionsEnd({ submissions, ledgers, calls }) {
  const byPlan = groupBy(Object.values(ledgers), ([started]) => started.labels.plan);
  const made = byEffect(calls);
  for (const { plan: root, missionId } of submissions) {
    if (!ledgers[missionId])
      yield `${root.id} was ${missionId ? `accepted as ${missionId}, and is gone` : 'never accepted'}`;
    for (const plan of ledgers[missionId] ? familyOf(root) : []) {
      const [ledger, ...doubles] = byPlan.get(plan.id) ?? [];
      if (doubles.length > 0) yield `${plan.id} was started ${doubles.length + 1} times`;
      if (ledger) yield* endsAsPlanned(plan, ledger, root.ends === 'cancelled', made);
      else if (root.ends !== 'cancelled') yield `${plan.id} was never started`;
    }
  }
}

function* endsAsPlanned({ id, ends, rounds }, ledger, mayBeCancelled, made) {
  const status = endOf(ledger)?.status;
  if (ledger.some(({ seq }, index) => seq !== index + 1)) yield `${id} has a gap in its ledger`;
  if (!status) return yield `${id} is stuck after entry ${ledger.length}, of kind ${ledger.at(-1).kind}`;
  if (status !== ends && !(mayBeCancelled && status === 'cancelled')) yield `${id} is ${status}, and should be ${ends}`;

  const recorded = byEffect(ofKind(ledger, 'tool'));
  for (const step of status === 'cancelled' ? [] : rounds.flat().filter(({ tool }) => tool)) {
    const [entry] = recorded.get(effectOf(step)) ?? [];
    const happened = made.get(effectOf(step))?.some(({ receipt }) => receipt === entry?.result?.receipt);
    const excused = entry?.error && (step.verdict === 'reject' || entry.statedBy);
    if (!happened && !excused) yield `${id} ended with no true result of ${effectOf(step)}`;
  }
}

function* decisionsHold({ decisions, ledgers }) {
  for (const { waitId, missionId, request } of decisions.filter(({ accepted }) => accepted)) {
    const its = (kind) => ofKind(ledgers[missionId] ?? [], kind).filter((entry) => entry.waitId === waitId);
    // A cancel may withdraw a wait before a worker has checked its edit.
    const overtaken = its('wait.settled')[0]?.status === 'withdrawn' && its('wait.decided').length === 0;
    const found = its(overtaken ? 'wait.edited' : 'wait.decided');
    const isOurs = (entry) => Object.keys(request).every((field) => isDeepStrictEqual(entry[field], request[field]));
    if (found.length !== 1 || !isOurs(found[0])) yield `the ledger of ${missionId} lacks the one decision on ${waitId}`;
  }
}

/** What counts is when a call began: one that a frozen worker had begun may arrive at any time. */
function* stepsRunOnce({ calls, turns, ledgers }) {
  const [made, asked] = [byEffect(calls), groupBy(turns, ({ id }) => id)];
  for (const ledger of Object.values(ledgers)) {
    for (const entry of ofKind(ledger, 'tool')) {
      const tries = made.get(effectOf(entry)) ?? [];
      const recorder = entry.statedBy ? undefined : tries.find(({ receipt }) => receipt === entry.result?.receipt);
      for (const { beganAt, worker } of tries) {
        const lateMs = beganAt - entry.at;
        if (lateMs > (worker === recorder?.worker ? 0 : UNAWARE_MS))
          yield `${effectOf(entry)} was called ${lateMs} ms after it was recorded`;
      }
    }
    // A model call begins with its claim, so any beyond the claims that came before the result began after it.
    for (const { step, seq, at, result } of ofKind(ledger, 'turn')) {
      const claims = ofKind(ledger, 'claim').filter((claim) => claim.step === step && claim.seq < seq);
      const requests = asked.get(result?.text) ?? [];
      if (requests.length > claims.length && requests.at(-1).at > at)
        yield `the model was asked for ${result.text} after it was recorded`;
    }
  }
}

function* effectsKeepTheirKey({ calls }) {
  for (const [effect, tries] of byEffect(calls)) {
    const keys = new Set(tries.map(({ key }) => key));
    if (keys.size > 1) yield `${effect} came under ${[...keys].join(' and ')}`;
  }
  // The other way round, a system that honours keys would drop an effect.
  for (const [key, tries] of groupBy(calls, (call) => call.key)) {
    if (byEffect(tries).size > 1) yield `${[...byEffect(tries).keys()].join(' and ')} shared the key ${key}`;
  }
}

function* unsafeCallsComeOnce({ calls }) {
  for (const [effect, tries] of byEffect(calls.filter(({ tool }) => TOOLS[tool].effect === 'unsafe'))) {
    if (tries.length > 1) yield `${effect} was called ${tries.length} times`;
  }
}

function* effectsAreApproved({ calls, decisions }) {
  const approvals = decisions.filter(({ accepted, request }) => accepted && request.decision === 'approve');
  for (const { tool, input, at } of calls.filter((call) => TOOLS[call.tool].gated)) {
    const allows = ({ call, request, sentAt }) =>
      call.tool === tool && sentAt <= at && isDeepStrictEqual(request.input ?? call.input, input);
    if (!approvals.some(allows)) yield `${tool} was called with ${JSON.stringify(input)}, which nobody had approved`;
  }
}

/** A family's spending, as the outside world saw it, against the limit that people had set by the time of each call. */
function* budgetsHold({ submissions, decisions, calls, turns }) {
  const firstTries = [...byEffect(calls.filter(({ tool }) => !TOOLS[tool].undoes)).values()].map(([first]) => first);
  const spending = [
    ...turns.map(({ id, at, outputTokens }) => ({ id, at, modelCalls: 1, outputTokens })),
    ...firstTries.map(({ input: { id }, at }) => ({ id, at, toolCalls: 1 })),
  ];
  const byRoot = groupBy(spending, ({ id }) => rootOf(id));
  for (const { plan } of submissions) {
    const raises = decisions.filter(({ root, accepted }) => root === plan.id && accepted);
    for (const [meter, first] of Object.entries(plan.budget ?? {})) {
      let spent = 0;
      for (const { at, [meter]: amount } of byRoot.get(plan.id)?.filter((each) => each[meter]) ?? []) {
        spent += amount;
        const limit = raises.findLast(({ sentAt }) => sentAt <= at)?.request.value.budget[meter] ?? first;
        if (spent > limit) yield `${plan.id} had used ${spent} ${meter} when its limit was ${limit}`;
      }
    }
  }
}

/** In a mission that failed or was cancelled, what can be undone is undone, or is reported as standing. */
function* effectsAreUndone({ calls, ledgers }) {
  const made = byEffect(calls);
  for (const { tool, input, key } of calls.filter((call) => TOOLS[call.tool].undo)) {
    const ending = endOf(ledgers[key.split(':')[0]] ?? []);
    if (!ending || ending.status === 'completed' || made.has(effectOf({ tool: TOOLS[tool].undo, input }))) continue;
    if (!ending.compensation?.notUndone.some(({ step }) => key.endsWith(`:${step}`)))
      yield `${effectOf({ tool, input })} was neither undone nor reported`;
  }
}

/**
 * An unsafe call's claim may be given up on only if a worker was killed or frozen meanwhile, or if both stores were out
 * of reach, which looks the same. Any other block that an outage causes is never answered, and so leaves its mission stuck.
 * The last release does not promise this, so the rule begins when the upgrade has ended.
 */
function* outagesHeal({ ledgers, faults, upgrade }) {
  for (const [id, ledger] of Object.entries(ledgers)) {
    for (const { terms, step, at } of ofKind(ledger, 'wait.opened')) {
      if (terms.label !== 'outcome_unknown' || terms.error || at < upgrade?.until) continue;
      const claim = ofKind(ledger, 'claim').findLast((each) => each.step === step && each.at <= at);
      const met = (kinds, afterMs) =>
        faults.some((fault) => kinds.test(fault.kind) && fault.at <= at && claim.at <= fault.until + afterMs);
      if (!met(/^worker (killed|frozen)/, 0) && !(met(/Temporal/, RECONNECT_MS) && met(/PostgreSQL/, RECONNECT_MS)))
        yield `${id} asked an operator about ${step}, though no worker was lost`;
    }
  }
}

function* nothingBreaks({ crashes, errors }) {
  for (const { command, code } of crashes) yield `a process of godwit ${command} ended by itself, with ${code}`;
  for (const message of errors) yield `the API answered 500: ${message}`;
}
