import type { Wait } from '../client/index.ts';
import type { CapBlock } from '../domain/limits/cap.ts';
import type { Decision } from '../domain/waits/wait.ts';
import { describeFile, refsIn, showFiles } from '../runtime/files.ts';
import { describeBar } from '../runtime/text.ts';

/** What each answer to a blocked mission takes beside its `action`. */
const TAKES: Record<string, string> = {
  outcome: ',"result":VALUE',
  raiseBudget: ',"budget":{METER:LIMIT}',
  assign: ',"owners":[OWNER]',
};

/** The causes of a block for which a retry may repeat an effect. Each maps to the hint beside its `outcome` command. */
const DOUBTFUL: Record<string, string> = {
  outcome_unknown: 'if it took effect: find that out first',
  effect_repeats: 'gives the agent this result, and makes no call',
};
const MORE = `\n  ${''.padEnd(9)} `;

/** What a wait asks, of whom and by when, and the commands that would settle it. */
export function describeWait(wait: Wait): string {
  const { id, label, reason, owners, status, call, data, schema, deadline, revision, quorum = 1, decisions } = wait;
  const { pendingEdit, you } = wait;
  const open = status === 'open';
  const details = {
    Call: call && `${call.tool} ${showFiles(call.input)}`,
    Asked: open && call?.asked !== undefined && `${JSON.stringify(call.asked)} (edit this form of it)`,
    Key: call?.idempotencyKey,
    Data: data !== undefined && showFiles(data),
    Files: describeFiles([call?.input, data]).join(`\n${' '.repeat(12)}`),
    Schema: open && !call && wait.kind !== 'blocked' && schema && JSON.stringify(schema),
    Revision: revision > 1 && revision,
    Quorum: quorum > 1 && quorum,
    Needs: wait.needs
      ?.map(({ from, owners, metBy }) => {
        const who = owners.join(' or ');
        return `${who === from ? who : `${from} (${who})`}: ${metBy ? `met by ${approverOf(metBy)}` : 'still needed'}`;
      })
      .join(MORE),
    Barred: open && wait.barred?.map((bar) => `${bar.subject} ${describeBar(bar)}`).join(MORE),
    Shortfall: wait.shortfall,
    Decided: decisions
      .map((each) => `${describeDecision(each)}${revision > 1 ? ` (revision ${each.revision})` : ''}`)
      .join(', '),
    Passed: wait.history
      ?.flatMap((each) =>
        each.kind === 'wait.reassigned' ? `by ${each.by} to ${each.owners.join(', ')}: ${each.reason}` : [],
      )
      .join('; '),
    Edit: pendingEdit && `by ${pendingEdit.by}, which counts once a worker has checked it`,
    You: you?.whyNot ?? (you?.standsInFor[0] && `stand in for ${you.standsInFor.join(', ')}`),
    Deadline: open && deadline,
    Next: open && commandsFor(wait).join(`\n  ${'or'.padEnd(9)} `),
  };
  const lines = Object.entries(details).flatMap(([name, value]) => (value ? `  ${name.padEnd(9)} ${value}` : []));
  return [
    `Wait ${id} (${label}) is ${status}${owners.length > 0 ? `, for ${owners.join(', ')}` : ''}: ${reason}`,
    ...lines,
  ].join('\n');
}

/** Each file in a value, with the command that downloads it. */
export function describeFiles(value: unknown): string[] {
  return refsIn(value).map((file) => `${describeFile(file)}: godwit files get ${file.$file}`);
}

export function describeDecision({ decision, unconfirmed, ...who }: Decision, by = ' by'): string {
  return unconfirmed ? `edit, not yet approved${by} ${approverOf(who)}` : `${decision}${by} ${approverOf(who)}`;
}

function approverOf({ by, onBehalfOf }: Pick<Decision, 'by' | 'onBehalfOf'>): string {
  return onBehalfOf ? `${by} for ${onBehalfOf}` : by;
}

function commandsFor({ id, kind, label, call, data, revision, schema, you }: Wait): string[] {
  switch (kind) {
    case 'approval':
      if (you?.whyNot) return [];
      return [`godwit waits approve ${id}${revision > 1 ? ` --revision ${revision}` : ''}   (or: reject)`];
    case 'answer':
    case 'event':
      return [`godwit waits answer ${id} VALUE`];
    case 'blocked': {
      const answer = (action: string) => `godwit waits answer ${id} '{"action":"${action}"${TAKES[action] ?? ''}}'`;
      if (label === 'cap_spent') return [raiseCommand(data as CapBlock), answer('giveUp')];
      if (!call || !DOUBTFUL[label]) return actionsIn(schema).map(answer);
      return [
        `${answer('outcome')}   # ${DOUBTFUL[label]}`,
        answer('giveUp'),
        `${answer('retry')}   # calls ${call.tool} again, and so may repeat its effect`,
      ];
    }
    default:
      return [];
  }
}

/** The value stays a placeholder, since a label's text is not safe to paste into a shell. */
function raiseCommand({ cap, value }: CapBlock): string {
  return `godwit caps raise ${cap} USD${value ? ' --value VALUE' : ''}   # as an admin; or wait for the next period`;
}

function actionsIn(schema: Wait['schema']): string[] {
  const answers = (schema?.oneOf ?? []) as { properties: { action: { const: string } } }[];
  return answers.map(({ properties }) => properties.action.const);
}
