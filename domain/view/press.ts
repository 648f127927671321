import { Problem } from '../base/problem.ts';
import { choicesOf } from '../threads/parse-answer.ts';
import type { DecisionRequest, Wait } from '../waits/wait.ts';

/** What a button means. It names an answer by its place among the choices, so no value comes from the client. */
export interface Press {
  waitId: string;
  revision: number;
  choice: 'approve' | 'reject' | number;
}

/** A press as the text that a button carries. It gives no authority: the decision is checked like any other. */
export function toToken({ choice, revision, waitId }: Press): string {
  return `${choice}:${revision}:${waitId}`;
}

export function readToken(token: string): Press | undefined {
  const [, choice = '', revision, waitId] = /^(approve|reject|\d{1,3}):([1-9]\d{0,8}):([\w-]{1,64})$/.exec(token) ?? [];
  if (!waitId) return undefined;
  return {
    waitId,
    revision: Number(revision),
    choice: choice === 'approve' || choice === 'reject' ? choice : Number(choice),
  };
}

export function decisionOf({ choice, revision }: Press, { schema }: Wait, comment?: string): DecisionRequest {
  if (typeof choice === 'string') return { decision: choice, revision, comment };
  const chosen = choicesOf(schema)[choice];
  if (!chosen) throw new Problem('invalid', 'The question has no such answer.');
  return { decision: 'answer', value: chosen.value, revision, comment };
}
