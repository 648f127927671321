import type { RequestOf } from '../../agents/runner/request.ts';
import { METER_NAMES, type Meter } from '../../domain/budget/budget.ts';
import { nameOf } from '../../domain/identity/identity.ts';
import type { Draft, DraftOf } from '../../domain/ledger/entry.ts';
import { type GrantAsk, ruleFor, withExtra } from '../../domain/tools/grant.ts';
import { outcomeOf, WITHDRAWN } from '../../domain/waits/outcome.ts';
import type { WaitAsk } from '../../domain/waits/rule.ts';
import { approvers } from '../../domain/waits/wait.ts';
import { openWait } from '../advance/open-wait.ts';
import type { Snapshot } from '../cache/replica.ts';
import { currentRequester } from '../cache/requester.ts';
import type { Engine } from '../engine.ts';

/** Grants or refuses one `ctx.request`, or asks for its approval. One at a time, since each counts against the next. */
export async function serveGrants(snapshot: Snapshot, engine: Engine): Promise<Draft[]> {
  const { run, state } = snapshot;
  const { held } = state;
  const request = run?.pendingOf('grant').find((each) => run.hasLeft(each) || !held.has(each.ref.step));
  return request ? decide(snapshot, engine, request) : [];
}

async function decide(snapshot: Snapshot, engine: Engine, request: RequestOf<'grant'>): Promise<Draft[]> {
  const { ref, input: ask } = request;
  const { manifest, started, budget, state } = snapshot;
  const settle = (fields: Partial<DraftOf<'grant'>>): Draft[] => [{ kind: 'grant', ...ref, ...fields }];
  const refuse = (code: string, message: string) => settle({ error: { code, message } });
  const { settledWait } = state.step(ref.step);
  if (snapshot.run?.hasLeft(request)) return settle({ error: WITHDRAWN });
  if (settledWait && settledWait.status !== 'approved') return settle(outcomeOf(settledWait));

  const requester = await currentRequester(engine, snapshot, true);
  const asker = { agent: manifest.name, requester, budget, grants: state.grants };
  const rule = ruleFor(engine.policy.requests, ask, asker);
  if (!rule) return refuse('forbidden', `No rule of policy.requests lets ${manifest.name} have ${describe(ask)}.`);
  const spec = 'tool' in ask ? engine.deployment.toolSpec(manifest, ask.tool) : undefined;
  if ('tool' in ask && !spec) return refuse('unknown_tool', `There is no tool ${ask.tool}.`);
  if (spec && started.constraints.allowedTools?.includes(spec.name) === false) {
    return refuse('forbidden', `This mission's constraints do not allow ${spec.name}.`);
  }

  if (rule.approval && !settledWait) {
    const reason = `${manifest.name} asks for ${describe(ask)}, for ${nameOf(requester)}: ${ask.reason}`;
    const approval: WaitAsk = { ...rule.approval, kind: 'approval', label: 'request', reason, data: ask };
    return [await openWait(engine, snapshot, approval, ref)];
  }
  const approvedBy = settledWait && approvers(settledWait);
  if ('tool' in ask) return settle({ approvedBy, tool: spec && { spec, calls: ask.calls } });
  const by = approvedBy?.join(', ') ?? 'policy';
  return [{ kind: 'budget', budget: withExtra(budget, ask.budget), by }, ...settle({ approvedBy })];
}

function describe(ask: GrantAsk): string {
  if ('tool' in ask) return `${ask.calls} ${ask.calls === 1 ? 'call' : 'calls'} of ${ask.tool}`;
  return Object.entries(ask.budget)
    .map(([meter, amount]) => `${amount} more ${METER_NAMES[meter as Meter]}`)
    .join(' and ');
}
