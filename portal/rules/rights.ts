import type { Caller } from '../../domain/identity/identity.ts';
import type { AgentSummary } from '../../domain/mission/manifest.ts';
import type { Mission } from '../../domain/mission/mission.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { barReason } from './words.ts';

// The API enforces permissions. These mirror its rules, only to explain a disabled control in advance.

export type Control = 'pause' | 'resume' | 'cancel' | 'correct' | 'fork' | 'migrate' | 'label' | 'save' | 'erase';

export const STAFF_ONLY = 'Only an operator or an admin can do this.';
export const ADMIN_ONLY = 'Only an admin can do this.';

export const isAdmin = ({ roles }: Caller) => roles.includes('admin');
export const isStaff = (caller: Caller) => isAdmin(caller) || caller.roles.includes('operator');

/** An auditor sees every page that an admin does. */
export const readsAsAdmin = (caller: Caller) => isAdmin(caller) || caller.roles.includes('auditor');
export const readsAsStaff = (caller: Caller) => isStaff(caller) || readsAsAdmin(caller);

export const homeOf = (caller: Caller) => (readsAsStaff(caller) ? '/inbox' : '/ask');

export function hasEnded({ status }: Pick<Mission, 'status'>): boolean {
  return status === 'completed' || status === 'failed' || status === 'cancelled';
}

/** The API's word on this person's rights, which it gives where a wait's owners and requester do not tell them. */
function stated({ subject }: Caller, { you }: Wait) {
  return you?.subject === subject ? you : undefined;
}

function isAmong({ subject, roles }: Caller, owners: string[]): boolean {
  return owners.includes(`user:${subject}`) || roles.some((role) => owners.includes(`role:${role}`));
}

/** In person, or as a delegate. */
export function owns(caller: Caller, wait: Wait): boolean {
  return stated(caller, wait)?.mayDecide ?? isAmong(caller, wait.owners);
}

/** The approvals of the current revision. */
export function approvals({ decisions, revision }: Wait): Wait['decisions'] {
  return decisions.filter((each) => each.decision === 'approve' && each.revision === revision && !each.unconfirmed);
}

export function approvers(wait: Wait): string[] {
  return approvals(wait).map(({ by }) => by);
}

function isOwnRequest({ subject }: Caller, { kind, requester, allowRequester }: Wait): boolean {
  return kind === 'approval' && requester === subject && !allowRequester;
}

export function isBarred(caller: Caller, wait: Wait): boolean {
  return isOwnRequest(caller, wait) || Boolean(wait.barred?.some(({ subject }) => subject === caller.subject));
}

export function whyNotApprove(caller: Caller, wait: Wait): string | undefined {
  if (isOwnRequest(caller, wait)) return 'You cannot approve your own request.';
  const bar = wait.barred?.find(({ subject }) => subject === caller.subject);
  if (bar) return `You cannot approve this, since you ${barReason(bar)}.`;
  if (approvers(wait).includes(caller.subject)) return 'You have approved this. It needs someone else too.';
  const told = stated(caller, wait);
  if (told) return told.whyNot;
  const needed = wait.needs?.some(({ owners, metBy }) => !metBy && isAmong(caller, owners)) ?? true;
  return needed ? undefined : 'Your part of the rule is met already.';
}

/** Whether the wait needs this person's action. False for an owner who has already approved, or may not. */
export function awaits(caller: Caller, wait: Wait): boolean {
  return wait.status === 'open' && wait.kind !== 'time' && owns(caller, wait) && !whyNotApprove(caller, wait);
}

export function mayReassign(caller: Caller, wait: Wait): boolean {
  if (wait.kind === 'time' || wait.kind === 'message') return false;
  return isStaff(caller) || (isAmong(caller, wait.owners) && (wait.quorum ?? 1) === 1 && !isBarred(caller, wait));
}

/** `agents` are the published versions that the caller can see. */
export function whyNot(control: Control, caller: Caller, mission: Mission, agents: AgentSummary[] = []) {
  const ownCancel = control === 'cancel' && mission.requester === caller.subject;
  if (!isStaff(caller) && !ownCancel) {
    return control === 'cancel' ? 'Only its requester, an operator or an admin can do this.' : STAFF_ONLY;
  }
  if (control === 'fork' || control === 'erase') return undefined;
  if (control === 'save') return whyNoCase(mission);
  if (hasEnded(mission)) return control === 'correct' ? 'It has ended. Fork it to try again.' : 'It has ended.';
  if (control === 'pause' && mission.status === 'paused') return 'It is paused already.';
  if (control === 'resume' && mission.status !== 'paused') return 'It is not paused.';
  const pinned = agents.find(({ name, version }) => name === mission.agent && version === mission.version);
  if (control === 'migrate' && pinned?.mode === 'script' && !isBlockedByModel(mission))
    return 'Its agent is a script. Fork it instead.';
  return undefined;
}

function whyNoCase(mission: Mission): string | undefined {
  if (!hasEnded(mission)) return 'It has not ended.';
  if (mission.forkOf) return 'It is a fork.';
  return mission.status === 'cancelled' ? 'It was cancelled.' : undefined;
}

/** A script can only take up new settings, which is of use once a model has blocked it. */
function isBlockedByModel({ waits }: Mission): boolean {
  return waits.some(({ kind, label }) => kind === 'blocked' && /^model_|^output_limit$|^no_credit$/.test(label));
}
