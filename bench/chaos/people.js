// The requester, the approver and the operator. They use only the API, and keep a note of what it told them.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, ConnectionError, createClient } from 'godwit/client';
import { hireForFeatures } from './features/people.js';
import { familyOf, RATIONS, rootOf, startOf } from './plans.js';
import { raisesFrom } from './raises.js';

const RETRY_MS = 300;
const INBOX_MS = 300;

/** `fail` hears of an error in what they do in the background. They leave when `signal` fires. */
export async function hirePeople({ url, env }, { log, slack }, { signal, fail }) {
  const admin = createClient({ url, key: env.GODWIT_ADMIN_KEY });
  const hire = async (subject, role) =>
    createClient({ url, key: (await admin.keys.create({ subject, roles: [role] })).key });
  const [requester, approver] = [await hire('requester', 'member'), await hire('approver', 'finance')];
  const told = { submissions: [], decisions: [], errors: [], repeats: 0 };
  const plans = new Map();
  const planOf = (id) => plans.get(rootOf(id));
  const budgets = new Map();
  const errands = [];

  /** Repeats a request under one key until there is a definite answer. A refusal is given as `refused`. */
  async function insist(request) {
    const options = { idempotencyKey: crypto.randomUUID() };
    for (; ; await sleep(RETRY_MS, undefined, { signal })) {
      try {
        return await request(options);
      } catch (error) {
        if (!(error instanceof ApiError || error instanceof ConnectionError)) throw error;
        if (error.status === 409) return { refused: error.code };
        if (error.status < 500) throw error;
        if (error.status === 500) told.errors.push(error.message);
        told.repeats++;
      }
    }
  }

  const features = hireForFeatures({ url, slack, admin, requester, insist, told, signal });

  async function submit(plan) {
    plans.set(plan.id, plan);
    const submission = { plan };
    told.submissions.push(submission);
    await features.attachFiles(plan);
    const { id } = await (plan.feature === 'trigger'
      ? features.trigger(plan)
      : insist((once) => requester.missions.submit(startOf(plan), once)));
    submission.missionId = id;
    if (!plan.cancel) return;
    await sleep(plan.cancel.afterMs, undefined, { signal });
    await insist((once) => requester.missions.cancel(id, { abort: plan.cancel.abort }, once));
  }

  async function decide(client, { id: waitId, missionId, call }, request, note) {
    const decision = { waitId, missionId, call, request, sentAt: Date.now(), ...note };
    told.decisions.push(decision);
    decision.accepted = !(await insist((once) => client.waits.decide(waitId, request, once))).refused;
    return decision.accepted;
  }

  function verdictOn({ call: { input } }) {
    const steps = familyOf(planOf(input.id)).flatMap(({ rounds }) => rounds.flat());
    return steps.find((step) => step.input?.id === input.id).verdict;
  }

  function approve(wait) {
    const { input } = wait.call;
    const requests = {
      approve: { decision: 'approve' },
      edit: { decision: 'approve', input: { ...input, amount: input.amount - 50 } },
      reject: { decision: 'reject' },
    };
    return decide(approver, wait, requests[verdictOn(wait)]);
  }

  /** Never `retry`: a frozen worker's request may yet arrive, and a second call would then be the operator's doing. */
  function stateOutcome(wait) {
    const seen = log.calls.find(({ tool, input }) => tool === wait.call.tool && input.id === wait.call.input.id);
    const outcome = seen ? { result: { receipt: seen.receipt } } : { error: 'The call is not in the log.' };
    return decide(admin, wait, { decision: 'answer', value: { action: 'outcome', ...outcome } });
  }

  async function raiseBudget(wait) {
    const { labels } = await insist(() => admin.missions.get(wait.missionId));
    const { id: root, budget: first } = planOf(labels.plan);
    if (!first) return;
    async function raise(budget) {
      const [[meter, limit]] = Object.entries(budget);
      const value = { action: 'raiseBudget', budget: { [meter]: limit + RATIONS[meter] } };
      return (await decide(admin, wait, { decision: 'answer', value }, { root })) ? value.budget : budget;
    }
    if (!budgets.has(root)) budgets.set(root, raisesFrom(first));
    await budgets.get(root)(raise);
  }

  /** Any other block is left open, and so counts as a stuck mission. */
  const duties = {
    refund: approve,
    wire: approve,
    grant: (wait) => features.press(wait, verdictOn(wait)),
    outcome_unknown: stateOutcome,
    budget_spent: raiseBudget,
    cap_spent: features.raiseCap,
  };

  async function watchInbox() {
    for (const seen = new Set(); ; await sleep(INBOX_MS, undefined, { signal })) {
      const { items } = await insist(() => admin.waits.list({ status: 'open', limit: 1000 }));
      for (const wait of items.filter(({ id }) => !seen.has(id))) {
        seen.add(wait.id);
        errands.push(duties[wait.label]?.(wait).catch(fail));
      }
    }
  }

  watchInbox().catch(fail);
  return {
    told,
    features,
    planOf,
    submit: (plan) => errands.push(submit(plan).catch(fail)),
    answered: () => Promise.all(errands),
  };
}
