// What a run dealt, what that did, and the verdict.
import { FAULTS } from './faults.js';
import { groupBy } from './groups.js';
import { TOOLS } from './plans.js';
import { byEffect } from './rules.js';

const MAX_SHOWN = 5;

const count = (items, fits) => items.filter(fits).length;

export function report(evidence, violations) {
  const { seed, tookMs, faults, submissions } = evidence;
  const dealt = Object.keys(FAULTS).map((kind) => [kind, count(faults, (fault) => fault.kind === kind)]);
  return [
    `Seed ${seed}: ${submissions.length} missions under ${faults.length} faults, in ${Math.round(tookMs / 1000)} s`,
    table('Faults', dealt),
    table('Work', Object.entries(workIn(evidence))),
    table('What the faults caused', Object.entries(harmIn(evidence))),
    ['Required', ...Object.entries(violations).flatMap(verdict)].join('\n'),
  ].join('\n\n');
}

function table(title, rows) {
  return [title, ...rows.map(([name, count]) => `${String(count).padStart(7)}  ${name}`)].join('\n');
}

function verdict([rule, found]) {
  if (found.length === 0) return `   held  ${rule}`;
  const more = found.length > MAX_SHOWN ? [`and ${found.length - MAX_SHOWN} more`] : [];
  return [` BROKEN  ${rule}`, ...[...found.slice(0, MAX_SHOWN), ...more].map((line) => `           ${line}`)];
}

function workIn({ ledgers, calls, turns, decisions, raises, copies, upgrade }) {
  const entries = Object.values(ledgers).flat();
  const ended = (status) => count(entries, (entry) => entry.kind === 'ended' && entry.status === status);
  const started = (fits) => count(Object.values(ledgers), ([first]) => fits(first));
  const accepted = decisions.filter((decision) => decision.accepted).map(({ request }) => request);
  return {
    children: started(({ parent }) => parent),
    'missions started by a schedule': started(({ labels }) => labels.tick),
    'missions started by a trigger, under a key': started(({ key }) => key),
    'missions of a hosted agent': started(({ agent }) => agent.startsWith('hosted')),
    'missions submitted to the last release': started(({ parent, at }) => !parent && at < upgrade?.until),
    'missions that ran during the upgrade': count(
      Object.values(ledgers),
      (each) => each[0].at < upgrade?.until && each.at(-1).at > upgrade.at,
    ),
    'missions and children completed': ended('completed'),
    failed: ended('failed'),
    cancelled: ended('cancelled'),
    'tool calls': calls.length,
    'of them unsafe': count(calls, ({ tool }) => TOOLS[tool].effect === 'unsafe'),
    'of them compensations': count(calls, ({ tool }) => TOOLS[tool].undoes),
    'of them queued by a limit': count(entries, ({ kind, queued }) => kind === 'tool' && queued),
    'model calls': turns.length,
    'files uploaded, copied and downloaded': copies.length,
    approvals: count(accepted, ({ decision, input }) => decision === 'approve' && !input),
    edits: count(accepted, ({ input }) => input),
    rejections: count(accepted, ({ decision }) => decision === 'reject'),
    'of these decisions, in Slack': count(decisions, ({ inChat }) => inChat),
    'raises of the cap': raises.length,
    'spent budgets raised': count(accepted, ({ value }) => value?.budget),
  };
}

function harmIn({ ledgers, calls, turns, decisions, repeats, refusals }) {
  const stated = decisions.filter(({ accepted, request }) => accepted && request.value?.action === 'outcome');
  const made = byEffect(calls);
  const recorded = byEffect(Object.values(ledgers).flatMap((ledger) => ledger.filter(({ kind }) => kind === 'tool')));
  const late = [...made].flatMap(([effect, tries]) => tries.filter(({ at }) => at > recorded.get(effect)?.[0].at));
  return {
    'tool calls repeated': calls.length - made.size,
    'tool calls that arrived after their step was recorded': late.length,
    'tool calls refused while the tool was down': refusals,
    'model calls repeated': turns.length - groupBy(turns, ({ id }) => id).size,
    'API requests repeated': repeats,
    'unknown outcomes that had happened': count(stated, ({ request }) => request.value.result),
    'unknown outcomes that had not': count(stated, ({ request }) => request.value.error),
  };
}
