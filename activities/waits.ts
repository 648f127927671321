import { randomUUID } from 'node:crypto';
import { type Block, blockTerms } from '../domain/block.ts';
import type { Draft } from '../domain/entry.ts';
import type { Wait } from '../domain/wait.ts';

/** Without a step, it halts the whole mission. */
export function blocking(block: Block, step?: string): Draft {
  return { kind: 'wait.opened', waitId: randomUUID(), step, terms: blockTerms(block) };
}

export function withdrawal(wait: Wait): Draft {
  return { kind: 'wait.settled', waitId: wait.id, status: 'withdrawn' };
}
