import type { Wait } from '../client/index.ts';
import { describeFile, refsIn, showFiles } from '../runtime/files.ts';

/** What each answer to a blocked mission takes beside its `action`. */
const TAKES: Record<string, string> = {
  outcome: ',"result":VALUE',
  raiseBudget: ',"budget":{METER:LIMIT}',
  assign: ',"owners":[OWNER]',
};

/** What a wait asks, of whom and by when, and the commands that would settle it. */
export function describeWait(wait: Wait): string {
  const { id, label, reason, owners, status, call, data, schema, deadline, revision, quorum = 1, decisions } = wait;
  const open = status === 'open';
  const details = {
    Call: call && `${call.tool} ${showFiles(call.input)}`,
    Key: call?.idempotencyKey,
    Data: data !== undefined && showFiles(data),
    Files: describeFiles([call?.input, data]).join(`\n${' '.repeat(12)}`),
    Schema: open && !call && wait.kind !== 'blocked' && schema && JSON.stringify(schema),
    Revision: revision > 1 && revision,
    Quorum: quorum > 1 && quorum,
    Decided: decisions
      .map((each) => `${each.decision} by ${each.by}${revision > 1 ? ` (revision ${each.revision})` : ''}`)
      .join(', '),
    Passed: wait.history
      ?.flatMap((each) =>
        each.kind === 'wait.reassigned' ? `by ${each.by} to ${each.owners.join(', ')}: ${each.reason}` : [],
      )
      .join('; '),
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

function commandsFor({ id, kind, revision, schema }: Wait): string[] {
  switch (kind) {
    case 'approval':
      return [`godwit waits approve ${id}${revision > 1 ? ` --revision ${revision}` : ''}   (or: reject)`];
    case 'answer':
    case 'event':
      return [`godwit waits answer ${id} VALUE`];
    case 'blocked':
      return actionsIn(schema).map(
        (action) => `godwit waits answer ${id} '{"action":"${action}"${TAKES[action] ?? ''}}'`,
      );
    default:
      return [];
  }
}

function actionsIn(schema: Wait['schema']): string[] {
  const answers = (schema?.oneOf ?? []) as { properties: { action: { const: string } } }[];
  return answers.map(({ properties }) => properties.action.const);
}
